#!/usr/bin/env bash
# Installs the hook from this repository's HEAD into a temporary repository, with the real pre-commit,
# and checks which commits it refuses. Needs `pre-commit` and `cargo` on PATH.
set -euo pipefail

project=$(git -C "$(dirname "$0")" rev-parse --show-toplevel)
temporary=$(mktemp -d)
trap 'rm -rf "$temporary"' EXIT
export PRE_COMMIT_HOME=$temporary/cache
log=$temporary/log

commit_all() {
    git add --all
    git -c user.name=test -c user.email=test@example.com commit --message "$1" > "$log" 2>&1
}

assert_passes() {
    commit_all "$1" && grep -q 'redislint.*Passed' "$log" && echo "passed: $1" && return
    cat "$log"
    echo "should have passed: $1" >&2
    exit 1
}

assert_refused() {
    ! commit_all "$1" && grep -qF "[$2]" "$log" && echo "refused: $1" && git reset --quiet --hard && return
    cat "$log"
    echo "should have been refused with $2: $1" >&2
    exit 1
}

git init --quiet "$temporary/shop"
cd "$temporary/shop"
cat > .pre-commit-config.yaml << END
repos:
  - repo: file://$project
    rev: $(git -C "$project" rev-parse HEAD)
    hooks:
      - id: redislint
END
pre-commit install --install-hooks

echo 'exclude = ["scripts/"]' > redislint.toml
echo 'CART = "shop:cart:"' > names.py
cat > cart.py << END
import redis

from names import CART

client = redis.Redis()


def save(user_id, cart):
    client.set(CART + user_id, cart, ex=3600)
END
assert_passes "a key with a prefix and a TTL"

printf '\n\ndef note(user_id, text):\n    client.set("shop:note:" + user_id, text)\n' >> cart.py
assert_refused "a key with no TTL" missing-ttl

echo 'CART = "cart_"' > names.py
assert_refused "a constant that loses its prefix" unprefixed-key

mkdir scripts
printf 'import redis\n\nredis.Redis().flushdb()\n' > scripts/reset.py
assert_passes "a finding in an excluded file"

cat > expiry.py << END
def renew(client, key):
    client.expire(key, 3600)
END
cat > visits.py << END
import redis

from expiry import renew

client = redis.Redis()


def visit(user_id, page):
    client.sadd("shop:visits:" + user_id, page)
    renew(client, "shop:visits:" + user_id)
END
assert_passes "a key that gets its TTL in another file"

printf 'def renew(client, key):\n    pass\n' > expiry.py
assert_refused "a deleted EXPIRE for a write in another file" missing-ttl
