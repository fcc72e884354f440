"""Scale and recovery, with a scripted summarizer: `python -m benchmarks.scale SECTION`."""
