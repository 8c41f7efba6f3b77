// A platform that uses copyhound with nothing but a Redis client.
//
//   node platform.js announce UPLOAD_ID BUCKET KEY [UPLOADER]
//   node platform.js follow [--until-idle]
import { randomUUID } from "node:crypto";
import { createClient } from "redis";

const PREFIX = process.env.COPYHOUND_PREFIX || "copyhound";
const VERDICTS = `${PREFIX}:verdicts`;
const GROUP = "platform";
const CONSUMER = randomUUID();
const ABANDONED_AFTER_MS = Number(process.env.ABANDONED_AFTER_MS ?? 30_000);

const STATES = { violation: "blocked", review: "held", licensed: "shown", clear: "shown", unreadable: "held" };

// Stands in for your database, where it would be: UPDATE ... WHERE id = $1 AND revision < $2
const SAVE_IF_NEWER = `
  if tonumber(redis.call("HGET", KEYS[1], "revision") or 0) >= tonumber(ARGV[1]) then return 0 end
  redis.call("HSET", KEYS[1], "revision", ARGV[1], "state", ARGV[2])
  return 1`;

async function announce(redis, upload_id, bucket, key, uploader) {
  const event = {
    specversion: "1.0",
    id: randomUUID(),
    source: "/example-platform",
    type: "copyhound.upload.created.v1",
    data: { upload_id, bucket, key, uploader },
  };
  // If this fails, send it again: a repeat gets no second verdict.
  await redis.xAdd(`${PREFIX}:uploads`, "*", { event: JSON.stringify(event) });
}

// A verdict is the upload's whole state. It may come twice or late, so only a higher revision counts.
async function apply(redis, { upload_id, revision, verdict }) {
  const state = STATES[verdict] ?? "held";
  const saved = await redis.eval(SAVE_IF_NEWER, {
    keys: [`platform:upload:${upload_id}`],
    arguments: [String(revision), state],
  });
  console.log(JSON.stringify({ upload_id, revision, state: saved ? state : "ignored" }));
}

async function nextEntries(redis) {
  // First what a crashed process took and never acknowledged.
  const { messages } = await redis.xAutoClaim(VERDICTS, GROUP, CONSUMER, ABANDONED_AFTER_MS, "0");
  if (messages.length) return messages.filter(Boolean);
  const streams = await redis.xReadGroup(GROUP, CONSUMER, { key: VERDICTS, id: ">" }, { COUNT: 100, BLOCK: 1000 });
  return streams?.[0].messages ?? [];
}

async function follow(redis, option) {
  await redis.xGroupCreate(VERDICTS, GROUP, "0", { MKSTREAM: true }).catch((error) => {
    if (!error.message.startsWith("BUSYGROUP")) throw error;
  });
  for (;;) {
    const entries = await nextEntries(redis);
    if (!entries.length && option === "--until-idle") return;
    for (const { id, message } of entries) {
      const event = JSON.parse(message.event);
      if (event.type === "copyhound.verdict.issued.v1") await apply(redis, event.data);
      await redis.xAck(VERDICTS, GROUP, id); // Only after it is saved, so that a crash loses nothing.
    }
  }
}

const [name, ...parameters] = process.argv.slice(2);
const command = { announce, follow }[name];
if (!command) {
  console.error("usage: platform.js announce UPLOAD_ID BUCKET KEY [UPLOADER] | follow [--until-idle]");
  process.exit(2);
}
// A lost connection ends the process. Have it restarted, and it goes on where it stopped.
const redis = await createClient({ url: process.env.COPYHOUND_REDIS_URL }).connect();
await command(redis, ...parameters);
await redis.close();
