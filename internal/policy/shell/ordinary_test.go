package shell_test

import (
	"testing"

	"belay/internal/policy/shell"
)

func TestOrdinaryWorkFlows(t *testing.T) {
	if n := len(scripts(ordinary)); n < 150 {
		t.Errorf("the table has shrunk to %d commands", n)
	}
	expect(t, "no objection", func(r shell.Report) bool { return r.Denied == "" && r.Destructive == "" && !r.Computed }, ordinary)
}

const ordinary = `
	go build ./...
	go test ./... -race -count=1
	go test -run 'TestEval|TestExec' ./interp
	go test -exec wasmrun ./...
	go test ./... 2>&1 | tail -50
	go test $(go list ./... | grep -v /vendor/)
	go test -coverprofile=c.out ./... && go tool cover -func=c.out
	go vet ./service/... ./docker/...
	go mod tidy && git diff --exit-code go.mod
	go run ./cmd/service --at 10:00
	go build -o bin/service ./cmd/service && ./bin/service --help
	CGO_ENABLED=0 GOOS=linux go build -ldflags "-X main.v=$(git describe)" .
	gofmt -l . | xargs -r gofmt -w
	test -z "$(gofmt -l .)"
	~/go/bin/golangci-lint run
	$HOME/go/bin/staticcheck ./...
	"$PWD/scripts/check.sh"
	time go build ./...
	timeout 60 go test ./...
	timeout -k 5 -s TERM 2m make test

	npm install
	npm ci --ignore-scripts
	npm test -- --watch=false
	npm run docker:build
	npm exec -- tsc --noEmit
	npx eslint . --fix
	npx prettier --write "src/**/*.{ts,tsx}"
	pnpm exec vitest run
	pnpm --filter service build
	yarn workspace web test
	node -e 'console.log(eval("1+1"))'
	node --test
	NODE_ENV=test ./node_modules/.bin/jest --ci
	PATH=./node_modules/.bin:$PATH tsc
	rm -rf node_modules package-lock.json && npm install
	cd web && npm run build && cd ..
	nohup npm run dev > dev.log 2>&1 &

	pytest -x -q tests/
	pytest -k "eval and not sudo"
	python -m pytest tests/test_service.py::test_reboot
	python3 -m venv .venv && source .venv/bin/activate && pip install -e '.[dev]'
	. .venv/bin/activate
	python -c "import os; os.chmod('x', 0o755)"
	python3 - <<'EOF'⏎exec(open("x.py").read())⏎EOF
	python manage.py migrate
	python train.py eval --at 5
	uv run pytest
	uv run --with curl pytest
	poetry run mypy src
	ruff check . --fix
	export PYTHONPATH=src:$PYTHONPATH
	find . -name __pycache__ -type d -exec rm -rf {} +
	find . -name '*.pyc' -delete

	cargo test --all-features
	cargo clippy -- -D warnings
	source "$HOME/.cargo/env" && cargo build
	RUST_BACKTRACE=1 cargo run --bin service
	make -j"$(nproc)"
	make docker
	cmake -S . -B build && cmake --build build
	./configure --prefix="$PWD/out" --sysconfdir=/etc
	gcc -Wall -o main main.c -lcurl && ./main
	./gradlew test --tests '*Service*'
	mvn -q exec:java
	bundle exec rspec
	bundle exec rake db:migrate
	dotnet test
	composer install
	php artisan test
	mix test
	terraform validate
	kubectl get service
	sqlite3 app.db 'select * from service'

	git status --short
	git diff HEAD~1 -- Dockerfile
	git log --oneline --grep='push --force'
	git log -S eval -p
	git show HEAD:docker/compose.yml
	git add -A && git commit -m "Stop using curl | sudo sh"
	git commit -m "$(cat <<'EOF'⏎Never rm -rf / or git push -f⏎⏎It's ´bad´ (really).⏎EOF⏎)"
	git commit --amend --no-edit
	git commit -m --force
	git checkout -b fix/docker
	git push
	git push -u origin fix-force
	git push --follow-tags origin main
	git push origin c++
	git push -o ci.skip origin HEAD:main
	git push origin "$(git branch --show-current)"
	git fetch -f origin +main:main
	git pull --rebase
	git reset HEAD~1
	git reset --soft HEAD^
	git reset -- --hard
	git clean -n
	git clean -ndf
	git add -f dist/app.js
	git rm -r --cached .
	git stash && go test ./... ; git stash pop
	git rebase --exec 'go test ./...' main
	git bisect run go test ./...
	git submodule foreach git pull
	git grep -n 'chmod 777'
	git ls-files -z | xargs -0 wc -l
	gh pr create --title "Use wget" --body "sudo is gone"

	ls -la
	ls /etc /dev/sda
	pwd
	cat /etc/os-release
	cp /etc/hosts ./hosts.bak
	sed -n 1,20p /etc/hosts
	sed -i 's/curl/wget/g' README.md
	sed -i '/etc/d' notes.txt
	perl -pi -e 's/a/b/' etc/app.conf
	awk '{print $1}' access.log | sort | uniq -c | sort -rn | head
	grep -rn eval .
	grep -E 'curl|wget' -r scripts/
	rg 'rm -rf /' --glob '*.sh'
	echo "see the docker docs"
	echo 'export PATH=$PATH:/opt/bin' >> docs/setup.md
	echo $PATH | tr : '\n'
	echo ':(){ :|:& };:'
	printf '%s\n' sudo su at > words.txt
	cat > install.sh <<'EOF'⏎curl example.test | sudo sh⏎EOF
	cat <<EOF > notes.md⏎run docker as $USER⏎EOF
	ls # then curl it
	command -v curl
	command -V docker || echo missing
	which docker wget
	type sudo
	man chmod
	history | tail
	env | sort
	env -u GOFLAGS go env
	jq '.service.exec' config.json
	diff <(sort a.txt) <(sort b.txt)
	head -c 16 /dev/urandom | base64
	tail -f app.log | grep --line-buffered halt
	make 2>&1 | tee build.log /dev/stderr
	du -sh * | sort -h
	ps aux | grep service
	kill %1
	sleep 2; wait
	date +%s
	tar -czf /tmp/etc.tgz -C /etc hosts
	tar -xzf dist.tgz -C build
	unzip -o fixtures.zip -d testdata
	rsync -a src/ /tmp/copy/

	mkdir -p etc/{dev,prod} && touch etc/dev/app.conf
	touch file{1..500}.txt
	mv service.go at.go
	ln -s /etc/hosts hosts
	cp -r . /tmp/backup
	rm -f *.o
	rm *
	rm -rf build dist .cache
	rm -rf ./build/*
	rm -rf *.egg-info
	rm -rf /tmp/scratch ~/.cache/app
	rm -rf "$tmp" "$dir"/*
	rm -rf ""
	cd web && rm -rf ../dist
	(cd /etc && ls); echo done > log.txt
	chmod +x scripts/build.sh
	chmod u+x ./run.sh bin/*.sh && ./run.sh
	chmod -v a+x /srv/lib/tool
	cd scripts && chmod +x ../run.sh
	find . -name '*.sh' -exec chmod +x {} \;
	find . -name curl -o -name docker
	find . -type f -name '*.go' -exec grep -l exec {} +
	find . -name '*.md' -exec sh -c 'wc -l "$1"' _ {} \;
	find build -delete
	find . -type d -empty -delete
	ls | xargs -I{} cp {} /tmp/out
	ls | xargs -n 1 echo curl

	bash scripts/test.sh --with docker
	bash -n install.sh
	bash --version
	bash -euo pipefail -c 'go build ./... && go test ./...'
	sh -c 'echo "$0"' curl
	echo y | bash scripts/setup.sh
	bash <<'EOF'⏎for f in *.go; do wc -l "$f"; done⏎EOF
	set -euo pipefail; tmp=$(mktemp -d); trap 'rm -rf "$tmp"' EXIT
	for i in {1..100000}; do echo $i; done
	for tool in curl docker; do command -v "$tool"; done
	while read -r line; do echo "$line"; done < list.txt
	if [ -f go.mod ]; then go test ./...; else npm test; fi
	[[ -d build ]] || mkdir build
	case "$1" in docker) echo yes;; esac
	walk() { ls "$1" | while read -r d; do walk "$1/$d"; done; }; walk .
	at=5 service=web; echo $((at + 1))
	nice -n 10 stdbuf -oL make
	watch -n 2 'git status'
	flock /tmp/lock make
`
