//! The Lua script that compares a key with its checked state and unlinks it, atomically.

use anyhow::Result;

use crate::live::server::Node;

/// `max_idle` is -1 if unknown idle times are accepted. `Outcome::from_reply` decodes the result.
pub const SCRIPT: &[u8] = br"
local key, key_type, min_idle, dump, expiry, tolerance = KEYS[1], ARGV[1], tonumber(ARGV[2]), ARGV[4], ARGV[5], ARGV[6]
local actual_type = redis.call('TYPE', key).ok
if actual_type == 'none' then return 0 end
if actual_type ~= key_type then return -1 end
if min_idle > 0 then
  local max_idle = tonumber(ARGV[3])
  if key_type == 'string' and redis.call('OBJECT', 'REFCOUNT', key) >= 2147483647 then
    if max_idle >= 0 then return -3 end
  else
    local idle = redis.call('OBJECT', 'IDLETIME', key)
    if idle < min_idle then return -2 end
    if max_idle >= 0 and idle > max_idle then return -4 end
  end
end
if dump then
  local time = redis.call(tolerance == '0' and 'PEXPIRETIME' or 'PTTL', key)
  if tolerance ~= '0' and time >= 0 then
    local now = redis.call('TIME')
    -- A double rounds an expiry time that is millions of years away.
    time, tolerance = time + now[1] * 1000 + now[2] / 1000, tolerance + time / 2^50
  end
  if math.abs(time - expiry) > tonumber(tolerance) or redis.call('DUMP', key) ~= dump then return -1 end
end
return redis.call('UNLINK', key)
";

/// Returns the script's digest if every node can run it.
pub fn load_script(nodes: &mut [Node]) -> Result<Option<String>> {
    let mut digest = None;
    for node in nodes {
        let reply = node.send_command(&[b"SCRIPT", b"LOAD", SCRIPT])?;
        let Ok(loaded) = redis::from_redis_value::<String>(reply) else { return Ok(None) };
        // Some servers reject a script that has no keys. With no `key_type`, it deletes nothing.
        if !node.allows_command(&[b"EVALSHA", loaded.as_bytes(), b"1"])? {
            tracing::debug!(node = node.address, "scripts are refused; deleting under WATCH");
            return Ok(None);
        }
        digest = Some(loaded);
    }
    Ok(digest)
}
