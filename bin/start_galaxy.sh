#!/usr/bin/env bash
# Runs Galaxy with pygpu's tools on 127.0.0.1 until it is stopped. `make galaxy` installs both, and calls this.
# usage: start_galaxy.sh GALAXYS_VENV DATA_FOLDER PORT
set -euo pipefail
settings=$(realpath "$(dirname "$0")/../conf/galaxy") venv=$(realpath "$1") port=$3
mkdir -p "$2/tool-data"
cd "$2"

answers() { (: <"/dev/tcp/127.0.0.1/$port") 2>/dev/null; }
if answers; then
    echo "Port $port is in use. Name another: make galaxy PORT=$((port + 1))" >&2
    exit 1
fi
[[ -s secret ]] || (umask 077 && "$venv/bin/python" -c 'import secrets; print(secrets.token_hex(16))' >secret)
[[ -e tool-data/all_fasta.loc ]] || cp "$settings/tools/tool-data/all_fasta.loc.sample" tool-data/all_fasta.loc

echo "Starting Galaxy, which takes a few minutes the first time. Its log is $PWD/galaxy.log"
GALAXY_CONFIG_DATA_DIR=$PWD GALAXY_CONFIG_TOOL_DATA_PATH=$PWD/tool-data GALAXY_CONFIG_ID_SECRET=$(<secret) \
    GALAXY_CONFIG_SANITIZE_ALLOWLIST_FILE=$settings/sanitize_allowlist.txt VIRTUAL_ENV=$venv PATH=$venv/bin:$PATH \
    galaxy-web --config "$settings/galaxy.yml" --bind "127.0.0.1:$port" >galaxy.log 2>&1 &
galaxy=$!
trap 'kill $galaxy 2>/dev/null; wait' EXIT
until answers; do
    kill -0 $galaxy 2>/dev/null || { tail -n 20 galaxy.log >&2 && exit 1; }
    sleep 1
done
echo "Galaxy is at http://127.0.0.1:$port (Ctrl-C stops it)"
wait $galaxy
