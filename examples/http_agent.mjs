// An agent loop over HTTP, with fetch alone. Start `precompact serve`, then: node examples/http_agent.mjs
// A script stands in for the model, so this needs no key.

const server = process.argv[2] ?? "http://127.0.0.1:8700";
const token = process.env.PRECOMPACT_TOKEN;

async function call(operation, body) {
  const response = await fetch(`${server}/v1/${operation}`, {
    method: "POST",
    headers: { "Content-Type": "application/json", ...(token && { Authorization: `Bearer ${token}` }) },
    body: JSON.stringify(body),
  });
  const reply = await response.json();
  if (!response.ok) throw new Error(`${reply.error.type}: ${reply.error.message}`);
  return reply;
}

// Here you would send context.messages to your model, and run the tools that it calls.
function modelTurn(context, turn) {
  const id = `call_${turn}`;
  const lookup = { name: "get_order", arguments: JSON.stringify({ order_id: `W-${7000 + turn}` }) };
  const history = "The carrier scanned the parcel at the depot and sent it on. ".repeat(15);
  return [
    { role: "assistant", content: null, tool_calls: [{ id, type: "function", function: lookup }] },
    { role: "tool", tool_call_id: id, content: `Order W-${7000 + turn} has refund R-${900 + turn}. ${history}` },
  ];
}

const conversation = `ticket-${Date.now()}`;
await call("pin", { conversation, text: "Do not refund over $50" });
let context = await call("context", {
  conversation,
  settings: { budget: { window: 4000 }, system: "You look after orders." },
  messages: [{ role: "user", content: "Check the refunds for this week's orders." }],
});

for (let turn = 0; turn < 30; turn++) {
  // One request appends the turn and gives the next context. The key makes it safe to send again.
  const messages = modelTurn(context, turn);
  context = await call("context", { conversation, messages, key: `turn-${turn}`, last: context.ref });
  if (context.swapped) console.log(`Turn ${turn}: swapped from ${context.swap.tokens_before} to ${context.tokens} tokens`);
}

const billing = await call("handoff", { conversation, to: "billing", max_tokens: 800, note: "Settle R-903." });
console.log(`Handed off to billing, which starts with ${(await call("context", billing)).tokens} tokens`);

const { hits } = await call("search", { ...billing, query: "R-903" });
const { message } = await call("recall", { ...billing, pointer: hits[0].pointer });
console.log(`Billing recalls ${hits[0].pointer}: ${message.content.slice(0, 30)}`);
