#!lua flags=allow-oom
-- Every step that must happen whole or not at all. keys.py describes the layout.
-- They run on a full Redis too, because work that was taken in has to be able to finish.
-- ARGV: the keys' prefix, the group, the step's name, its request as JSON, then any binary values.

local prefix, group, request = ARGV[1], ARGV[2], cjson.decode(ARGV[4])
local tallies, attempts = prefix .. "tallies", prefix .. "attempts"
local steps = {}

local function is_pending(stream, id)
  return #redis.call("XPENDING", prefix .. stream, group, id, id, 1) == 1
end

local function acknowledge(stream, id)
  redis.call("XACK", prefix .. stream, group, id)
  redis.call("HDEL", attempts, stream .. " " .. id)
  redis.call("HINCRBY", tallies, "answered " .. stream, 1)
  if stream:sub(1, 6) == "stage:" then redis.call("XDEL", prefix .. stream, id) end
end

-- A field's value is either text or the position of a binary value.
local function append(entries)
  for _, entry in ipairs(entries) do
    local fields = {}
    for name, value in pairs(entry.fields) do
      table.insert(fields, name)
      table.insert(fields, type(value) == "number" and ARGV[4 + value] or value)
    end
    redis.call("XADD", prefix .. entry.stream, "*", unpack(fields))
    if entry.tally then redis.call("HINCRBY", tallies, entry.tally, 1) end
  end
end

-- Answers entries by appending others. One that is already answered appends nothing.
function steps.hand_over()
  for _, move in ipairs(request) do
    if is_pending(move.stream, move.id) then
      append(move.append)
      acknowledge(move.stream, move.id)
    end
  end
end

-- A store transaction. Returns the log's head, or "answered", "outdated" or "conflict".
function steps.commit()
  local receipt = request.receipt
  if receipt and not is_pending(receipt.stream, receipt.id) then return "answered" end
  if receipt and #receipt.candidates > 0 then
    for _, changed in ipairs(redis.call("HMGET", prefix .. "changed", unpack(receipt.candidates))) do
      if tonumber(changed or 0) > receipt.sequence then return "outdated" end
    end
  end
  for _, record in ipairs(request.expected) do
    if redis.call("HGET", prefix .. "table:" .. record[1], record[2]) ~= record[3] then return "conflict" end
  end
  for _, record in ipairs(request.writes) do
    local records, order = prefix .. "table:" .. record[1], prefix .. "order:" .. record[1]
    if record[3] then
      redis.call("HSET", records, record[2], record[3])
      redis.call("ZADD", order, 0, record[2])
    else
      redis.call("HDEL", records, record[2])
      redis.call("ZREM", order, record[2])
    end
  end
  for _, reference_id in ipairs(request.changed) do
    local sequence = redis.call("INCR", prefix .. "head")
    redis.call("XADD", prefix .. "log", string.format("%d-0", sequence), "id", reference_id)
    redis.call("HSET", prefix .. "changed", reference_id, sequence)
  end
  append(request.append)
  if receipt then acknowledge(receipt.stream, receipt.id) end
  return tonumber(redis.call("GET", prefix .. "head") or 0)
end

-- Takes one entry whose lease ran out, and counts the attempt before anything is decoded.
function steps.reclaim()
  for _, stream in ipairs(request.streams) do
    local key = prefix .. stream
    local lapsed = redis.call("XPENDING", key, group, "IDLE", request.lease, "-", "+", 1)[1]
    if lapsed then
      local entry = redis.call("XCLAIM", key, group, request.consumer, 0, lapsed[1])[1]
      if entry then
        return { stream, entry[1], entry[2], redis.call("HINCRBY", attempts, stream .. " " .. entry[1], 1) }
      end
      redis.call("HDEL", attempts, stream .. " " .. lapsed[1]) -- Its writer deleted it.
    end
  end
end

-- Sets how much of each lease is used up: none to renew it, most to let the entry go.
function steps.lease()
  for _, entry in ipairs(request.entries) do
    local key = prefix .. entry.stream
    if #redis.call("XPENDING", key, group, entry.id, entry.id, 1, request.consumer) == 1 then
      redis.call("XCLAIM", key, group, request.consumer, 0, entry.id, "IDLE", request.used, "JUSTID")
    end
  end
end

-- Takes back an attempt that ended in an outage or a wait, which say nothing about the file.
function steps.forgive()
  local field = request.stream .. " " .. request.id
  if tonumber(redis.call("HGET", attempts, field) or 0) >= request.attempt then
    redis.call("HSET", attempts, field, request.attempt - 1)
  end
end

-- Turns the oldest bucket notification into upload events, unless another worker just did.
function steps.announce()
  if request.notification then
    if redis.call("LINDEX", prefix .. "notifications", 0) ~= ARGV[4 + request.notification] then return end
    redis.call("LPOP", prefix .. "notifications")
  end
  append(request.append)
  for _, key in ipairs(request.seen) do redis.call("SET", key, "", "PX", request.remember) end
end

-- Moves a dead letter back to the stream that it came from.
function steps.replay()
  if redis.call("XDEL", prefix .. "dead", request.id) == 1 then append(request.append) end
end

-- Grants a duty to one worker at a time. A named holder may extend its turn.
function steps.take_turn()
  local holder = redis.call("GET", request.key)
  if holder and holder ~= request.holder then return 0 end
  redis.call("SET", request.key, request.holder or "", "PX", request.milliseconds)
  return 1
end

-- Records what an index replica holds.
function steps.report()
  redis.call("HSET", prefix .. "replicas", request.name, request.state)
end

-- Counts a stream's unanswered entries. Redis's own `lag` does not survive deletions or a restart.
function steps.backlog()
  local key = prefix .. request.stream
  local function lookup(pairs_in_a_row, name)
    for i = 1, #pairs_in_a_row, 2 do
      if pairs_in_a_row[i] == name then return pairs_in_a_row[i + 1] end
    end
  end
  local added = lookup(redis.call("XINFO", "STREAM", key), "entries-added")
  local backlog = added - (redis.call("HGET", tallies, "answered " .. request.stream) or 0)
  for _, info in ipairs(redis.call("XINFO", "GROUPS", key)) do
    if lookup(info, "name") == group then
      local pending = lookup(info, "pending")
      local waiting = redis.call("XRANGE", key, "(" .. lookup(info, "last-delivered-id"), "+", "COUNT", 1)
      if #waiting == 0 and backlog ~= pending then -- A writer deleted entries that were never read.
        redis.call("HSET", tallies, "answered " .. request.stream, added - pending)
        return pending
      end
    end
  end
  return backlog
end

-- Forgets consumers that hold nothing and have been silent for long.
function steps.forget_consumers()
  local key = prefix .. request.stream
  for _, info in ipairs(redis.call("XINFO", "CONSUMERS", key, group)) do
    if info[4] == 0 and info[6] > request.idle then redis.call("XGROUP", "DELCONSUMER", key, group, info[2]) end
  end
end

return steps[ARGV[3]]()
