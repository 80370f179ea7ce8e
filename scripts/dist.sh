#!/usr/bin/env bash
# Builds the release archives and their checksums in dist/. `make dist` runs it.
#
#   dist.sh VERSION GO_BUILD_COMMAND...
set -euo pipefail
cd "$(dirname "$0")/.."

version=$1
build=("${@:2}")
staging=$(mktemp -d)
trap 'rm -rf "$staging"' EXIT
rm -rf dist
mkdir dist

for os in linux darwin windows; do
	binary=stockade format=tar.gz
	[[ $os != windows ]] || binary=stockade.exe format=zip
	for arch in amd64 arm64; do
		name=stockade_${version}_${os}_${arch}
		GOOS=$os GOARCH=$arch "${build[@]}" -o "$staging/$binary" ./cmd/stockade
		# git writes both formats, with the commit's time on every file.
		git -c tar.umask=022 archive --prefix="$name/" --add-file="$staging/$binary" \
			--output="dist/$name.$format" HEAD LICENSE README.md
	done
done

cd dist
shasum -a 256 stockade_* | tee SHA256SUMS
