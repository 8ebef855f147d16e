// Uses the TypeScript client as test_clients.py asks. Its argument is the built package.
import { json } from "node:stream/consumers";

const { Client, SteelyardError, path, verifyWebhook } = await import(process.argv[2]);
const task = await json(process.stdin);
const sleeps = [];
const client = new Client(task.url, task.key, {
  timeoutMs: 1000 * task.timeout,
  retries: 3,
  backoffMs: 1000,
  sleep: async (milliseconds) => sleeps.push(milliseconds / 1000),
});

async function all(entries) {
  const found = [];
  for await (const entry of entries) found.push(entry);
  return found;
}

const tasks = {
  async journey({ name, csv, gift }) {
    const table = Buffer.from(csv);
    const dry = await client.uploadBank(name, table, { dry_run: true, tags: ["topic", "level"] });
    await client.putBank(name, { items: [{ id: "replaced", b: 0 }] }, { force: true });
    await client.uploadBank(name, new Blob([gift]), { parameters: table, force: true });
    await client.uploadBank(name, Buffer.from("id,b,status\nspäre/1,0,retired"), { add: true });
    await client.defineTest(name, { bank: name, stop: { max_items: 6 } });
    let session = await client.startSession(name, { seed: 5 });
    while (session.next_item) {
      const { position } = session.next_item;
      const answer = position % 3 ? "right" : "wrong";
      const given = { 1: { score: 0 }, 2: { skip: true } }[position] ?? { answer };
      session = await client.respond(session.id, session.next_item, given);
    }
    const second = await client.startSession(name, { examinee: "élève" });
    return {
      tags: dry.items[0].tags,
      session: session.id,
      theta: (await client.getSession(session.id)).ability.theta,
      left: (await client.finishSession(second.id)).stop_reason,
      examinees: (await all(client.sessions(name, { limit: 1 }))).map((entry) => entry.examinee),
      items: (await all(client.items(name, { limit: 8 }))).length,
      spare: (await client.request("GET", path("banks", name, "items", "späre/1"))).status,
      versions: [(await client.getBank(name)).version, (await client.getTest(name)).version],
      csv: await client.export(name, "responses"),
    };
  },
  request: ({ method, path, json, headers }) => client.request(method, path, { json, headers }),
  async wait({ job, patience }) {
    const shares = [];
    const options = { timeoutMs: 1000 * patience, progress: (share) => shares.push(share) };
    return { result: (await client.waitForJob(job, options)).result, last_share: shares.at(-1) };
  },
  verify: ({ secret, headers, body }) => verifyWebhook(secret, headers, Buffer.from(body)),
};

let outcome;
try {
  outcome = { value: (await tasks[task.do](task)) ?? null };
} catch (error) {
  if (!(error instanceof SteelyardError)) throw error;
  const pointers = (error.errors ?? []).map((field) => field.pointer);
  outcome = { error: error.name, message: error.message, pointers };
}
console.log(JSON.stringify({ ...outcome, sleeps }));
