#!/bin/sh
# Runs a command with a recent Node and the project's packages, installing either if needed.
set -eu
cd "$(dirname "$0")/.."

recent_node() {
  node -e 'const [major, minor] = process.versions.node.split(".").map(Number)
    process.exit(major > 22 || (major === 22 && minor >= 19) ? 0 : 1)' 2>/dev/null
}

recent_node || PATH="$PWD/.toolchain/bin:$PATH"
if ! recent_node; then
  if ! command -v micromamba >/dev/null; then
    echo "Backchannel needs Node 22.19 or later. Install it from https://nodejs.org and try again." >&2
    exit 1
  fi
  echo "Installing Node 24 from conda-forge into .toolchain" >&2
  micromamba create --yes --quiet --prefix "$PWD/.toolchain" --channel conda-forge nodejs=24 >&2
  hash -r
fi

if [ ! -e node_modules/.package-lock.json ] || [ package-lock.json -nt node_modules/.package-lock.json ]; then
  npm ci --ignore-scripts --no-audit --no-fund --loglevel=error >&2
fi

export PATH="$PWD/node_modules/.bin:$PATH" WRANGLER_SEND_METRICS=false
exec "$@"
