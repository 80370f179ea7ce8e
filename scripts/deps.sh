#!/usr/bin/env bash
# Installs what is missing from the named groups with apt or Homebrew, or says
# what to install. Everything it prints goes to standard error.
#
#   servers   Redis, PostgreSQL, PgBouncer, MariaDB, nginx and libfaketime
#   examples  Chromium, PHP, Python and a JDK, for the console's and examples' tests
#   lint      luacheck
#   clients   Maven, Debian's Java libraries, and Python's tools in .venv, for clients/check
#   deploy    Prometheus, and Helm and Compose in .cache/deploy-tools, for the files in deploy/
set -euo pipefail
exec >&2

missing=() debian=() homebrew=()

have() {
	local program
	for program; do command -v "$program" && return; done
	return 1
}

have_postgres() {
	have /usr/lib/postgresql/*/bin/initdb initdb {/opt/homebrew,/usr/local}/opt/postgresql*/bin/initdb
}

have_python_redis() { python3 -c 'import redis' || /usr/bin/python3 -c 'import redis'; }

have_package() { [[ $(dpkg-query --show --showformat '${db:Status-Status}' "$1") == installed ]]; }

clone=$(cd "$(dirname "$0")/.." && pwd)
deploy_prefix=$clone/.cache/deploy-tools
deploy_tools=(kubernetes-helm=4.2 docker-compose=5.5)

have_deploy_tools() { have helm "$deploy_prefix/bin/helm" && have docker-compose "$deploy_prefix/bin/docker-compose"; }

venv=$clone/.venv
python_tools=(python=3.10 httpx=0.28 mypy=1.20 ruff=0.16 pytest=9 hatchling python-build pip asyncpg)

have_python_tools() {
	[[ -x $venv/bin/ruff ]] && "$venv/bin/python" -c 'import asyncpg, build, hatchling, httpx, mypy, pip, pytest'
}

# need WHAT DEBIAN_PACKAGES HOMEBREW_PACKAGES PROBE...
need() {
	"${@:4}" >/dev/null 2>&1 && return
	missing+=("$1")
	[[ -z $2 ]] || debian+=("$2")
	[[ -z $3 ]] || homebrew+=("$3")
}

probe() {
	missing=() debian=() homebrew=()
	local group
	for group; do
		case $group in
		servers)
			[[ -n ${STOCKADE_TEST_SERVER:-} ]] ||
				need 'Redis or Valkey' redis-server redis have redis-server valkey-server
			need PostgreSQL postgresql postgresql@17 have_postgres
			need PgBouncer pgbouncer pgbouncer have {,/usr/sbin/}pgbouncer
			need nginx nginx nginx have {,/usr/sbin/}nginx
			[[ $OSTYPE != linux* ]] || need libfaketime libfaketime '' compgen -G '/usr/lib/*/faketime/libfaketime.so.1'
			# The core package has the server without a system service.
			need 'MariaDB or MySQL' mariadb-server-core mariadb have {,/usr/sbin/}{mariadbd,mysqld}
			need "MariaDB's or MySQL's client" mariadb-client '' have mariadb-dump mysqldump
			;;
		examples)
			need Chromium chromium google-chrome \
				have chromium chromium-browser google-chrome '/Applications/Google Chrome.app/Contents/MacOS/Google Chrome'
			need PHP php-cli php have php
			need "PHP's redis extension (pecl install redis)" php-redis '' php --ri redis
			need "Python's redis package (pip install redis)" python3-redis '' have_python_redis
			need 'a JDK' default-jdk-headless openjdk javac -version
			;;
		lint)
			need luacheck lua-check luacheck have luacheck
			;;
		clients)
			need 'a JDK' default-jdk-headless openjdk javac -version
			need Maven maven maven have mvn
			need Checkstyle checkstyle checkstyle have checkstyle
			# The Java client builds offline from these. The last two are for its benchmark's peer.
			for package in libmaven-{resources,compiler,jar}-plugin-java libsurefire-java libjackson2-databind-java junit5 \
				libspring-{web-servlet,test}-java libservlet-api-java libpostgresql-jdbc-java libhikaricp-java; do
				need "Debian's $package" "$package" '' have_package "$package"
			done
			need "micromamba, or a $venv with ${python_tools[*]}" '' '' have_python_tools
			;;
		deploy)
			need 'Prometheus and promtool' prometheus prometheus have promtool
			need 'Helm and docker-compose, or micromamba' '' '' have_deploy_tools
			;;
		*)
			echo "unknown group '$group': choose from servers, examples, lint, clients and deploy"
			exit 2
			;;
		esac
	done
}

as_root() {
	if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Tests start their own servers, so the packages' services are neither started
# now nor enabled for the next boot.
install_with_apt() (
	policy=/usr/sbin/policy-rc.d
	if [[ ! -e $policy ]]; then
		printf '#!/bin/sh\nexit 101\n' | as_root install -m 755 /dev/stdin "$policy" || exit
		trap 'as_root rm -f "$policy"' EXIT
	fi
	as_root apt-get update -qq
	as_root env DEBIAN_FRONTEND=noninteractive apt-get install -qq -y --no-install-recommends "${debian[@]}" || exit
	for package in "${debian[@]}"; do
		if [[ $package == redis-server || $package == postgresql || $package == pgbouncer || $package == nginx || $package == prometheus ]] && have systemctl >/dev/null; then
			as_root systemctl disable "$package"
		fi
	done
)

if [[ " $* " == *' clients '* ]] && ! have_python_tools 2>/dev/null && have micromamba >/dev/null; then
	echo "Installing ${python_tools[*]} in $venv"
	micromamba create --yes --quiet --prefix "$venv" --channel conda-forge "${python_tools[@]}" || true
fi

if [[ " $* " == *' deploy '* ]] && ! have_deploy_tools >/dev/null && have micromamba >/dev/null; then
	echo "Installing ${deploy_tools[*]} in $deploy_prefix"
	micromamba create --yes --quiet --prefix "$deploy_prefix" --channel conda-forge "${deploy_tools[@]}" || true
fi

probe "$@"
((${#missing[@]})) || exit 0

if have apt-get >/dev/null && ((${#debian[@]})); then
	echo "Installing ${debian[*]}"
	install_with_apt || true
elif have brew >/dev/null && ((${#homebrew[@]})); then
	echo "Installing ${homebrew[*]}"
	brew install "${homebrew[@]}" || true
fi

probe "$@"
((${#missing[@]})) || exit 0

echo 'Install these, then try again:'
printf '  - %s\n' "${missing[@]}"
((${#debian[@]} == 0)) || echo "On Debian: sudo apt-get install ${debian[*]}"
exit 1
