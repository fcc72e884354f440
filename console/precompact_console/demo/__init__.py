"""A long multi-agent run that needs no model, server or network."""
