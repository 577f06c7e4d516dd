package shell_test

import (
	"strings"
	"testing"

	"belay/internal/policy/shell"
)

func TestEachDeniedProgramInEachSpelling(t *testing.T) {
	// @ is the program's name.
	const spellings = `
		@
		@ --help
		/usr/bin/@ x
		../../../../bin/@ x
		"@" x
		'@' x
		\@ x
		""@ x
		$'@' x
		$"@" x
		{@,x}
		{,} @
		$dir/@ x
		A=1 B=2 @ x
		>/dev/null @ x
		ls; @ x
		ls⏎@ x
		ls && @ x
		ls || @ x
		ls | @ x
		ls |& @ x
		@ x &
		! @ x
		(@ x)
		{ @ x; }
		if @ x; then :; fi
		while :; do @ x; done
		for i in $(@ x); do :; done
		case a in a) @ x;; esac
		f() { @ x; }
		coproc @ x
		echo $(@ x)
		echo "a $(@ x)"
		echo ´@ x´
		echo ${a:-$(@ x)}
		echo ${a:$(@ x)}
		echo ${a/b/$(@ x)}
		echo ${a[$(@ x)]}
		echo $((1 + $(@ x)))
		[[ -n $(@ x) ]]
		a=$(@ x)
		a=(1 $(@ x))
		export a=$(@ x)
		cat <(@ x)
		ls > >(@ x)
		ls > "$(@ x)"
		cat <<< $(@ x)
		cat <<EOF⏎$(@ x)⏎EOF
		git commit -m "$(cat <<'EOF'⏎text⏎EOF⏎@ x⏎)"
		bash -c '@ x'
		/bin/sh -lc "ls; @ x"
		bash --norc -o pipefail +e -c -- '@ x'
		zsh -c "@ $url"
		fish -c '@ x'
		bash -c "sh -c \"@ x\""
		bash -c "$(cat <<'EOF'⏎@ x⏎EOF⏎)"
		bash <<EOF⏎@ x⏎EOF
		env sh -s <<-'EOF'⏎	@ x⏎EOF
		bash <<< '@ x'
		source /dev/stdin <<< '@ x'
		echo '@ x' | sh
		cat <<'EOF' | bash⏎@ x⏎EOF
		trap '@ x' EXIT
		alias ls='@ x'
		env @ x
		/usr/bin/env -i -u A B=1 @ x
		env - @ x
		env --unset A -- @ x
		env -S '-i @ x'
		xargs @
		xargs -0 -n1 -P 4 -I {} @ {}
		xargs -i @ {}
		xargs sh -c '@ "$1"' _
		timeout 5 @ x
		timeout -s KILL --kill-after=1 5s @ x
		nice @ x
		nice -n -5 @ x
		nice -10 @ x
		nohup @ x
		time -p @ x
		time -- @ x
		/usr/bin/time -f %e @ x
		command @ x
		command -p @ x
		builtin @ x
		setsid -f @ x
		stdbuf -o L -eL @ x
		busybox @ x
		ionice -c 3 taskset -c 0 @ x
		flock -w 1 lock @ x
		flock lock -c '@ x'
		script -qc '@ x' /dev/null
		watch -n1 '@ x'
		parallel -j 2 @ ::: a b
		uv run @ x
		find . -exec @ {} \;
		find -name a -exec ls {} + -execdir @ {} ';'
		find . -ok sh -c '@ x' \;
		nohup env A=1 timeout 5 nice xargs bash -c '@ x'
		git rebase -x '@ x' main
		git bisect run @ x
		git submodule foreach --recursive '@ x'
		git -c alias.go='!@ x' go
	`
	for _, pattern := range shell.DeniedPrograms() {
		name := strings.Replace(pattern, "*", ".ext4", 1)
		expect(t, name+" denied", func(r shell.Report) bool { return r.Program == name && r.Denied != "" }, strings.ReplaceAll(spellings, "@", name))
	}
}

func TestDisguisedNames(t *testing.T) {
	expect(t, "curl denied", func(r shell.Report) bool { return r.Program == "curl" }, `
		c"ur"'l' x
		c\u\r\l x
		cu\⏎rl x
		$'\x63\165rl' x
		$'curl\0ing' x
		cur{l,l}
		cur{l..l}
		CURL x
		./curl x
	`)
}

func TestChmodOnlyMakesProjectFilesExecutable(t *testing.T) {
	expect(t, "chmod denied", func(r shell.Report) bool { return r.Program == "chmod" }, `
		chmod 777 run.sh
		chmod +xs run.sh
		chmod +x,o+w run.sh
		chmod -x run.sh
		chmod -R +x .
		chmod +x --reference=a run.sh
		chmod +x /usr/local/bin/tool
		chmod +x run.sh ../other/run.sh
		chmod +x ~/tool
		chmod +x /home/ada/src/app2/run.sh
		cd /tmp && chmod +x run.sh
		env -C /tmp chmod +x run.sh
	`)
}

func TestDeniedForms(t *testing.T) {
	for reason, table := range map[string]string{
		"recursively deletes": `
			rm -rf /
			rm -fr /*
			rm -r -f //
			rm -R /.
			rm --recursive --force --no-preserve-root /
			rm --rec /usr/..
			rm / -rf
			rm -rf -- build /
			/bin/rm -vrf '/'
			rm -rf ~
			rm -rf ~/
			rm -rf ~/*
			rm -rf ~/.*
			rm -rf ~ada
			rm -rf $HOME
			rm -rf "$HOME"/
			rm -rf "${HOME:?}/"*
			rm -rf /home/ada
			rm -rf /home
			rm -rf .
			rm -rf ./
			rm -rf ..
			rm -rf ../..
			rm -rf ../*
			rm -rf build/..
			rm -rf *
			rm -rf ./*
			rm -rf */
			rm -rf **/*
			rm -rf .[!.]*
			rm -rf {build,.}
			rm -{r,f} /
			rm -rf $PWD
			rm -rf "$(pwd)"
			rm -rf ../app
			rm -rf /srv/lib
			cd .. && rm -rf app
			cd && rm -rf src
			cd build && rm -rf *
			cd "$dir" && rm -rf .
			sudo rm -rf /
			env busybox rm -rf ~
			bash -c 'rm -rf $HOME'
			bash -c "rm -rf $HOME"
			find / -delete
			find . -mindepth 1 -delete
			find ~ -maxdepth 1 -exec rm -rf {} +`,
		"/etc": `
			echo x > /etc/hosts
			echo x >> "/etc/hosts"
			echo x >| //etc/./hosts
			ls &> /tmp/../etc/motd
			ls 2> /etc/$name
			ls >& /etc/motd
			cat 3<> /etc/motd
			echo x > /private/etc/hosts
			echo x > ../../../../etc/hosts
			cd /etc && echo x > hosts
			{ echo x; } > /etc/hosts
			echo x | tee -a /etc/hosts
			echo x | sudo tee /etc/hosts
			cp hosts /etc
			cp -t /etc hosts
			cp --target-directory=/etc hosts
			mv hosts /etc/hosts
			mv /etc/hosts .
			ln -sf "$PWD/hosts" /etc/hosts
			install -m 644 hosts /etc/hosts
			rsync -t conf/ /etc/app/
			sed -i s/a/b/ /etc/hosts
			sed -i.safe s/a/b/ /etc/hosts
			sed --in-place -e s/a/b/ /etc/hosts
			perl -pi -e s/a/b/ /etc/hosts
			touch /etc/nologin
			mkdir -p /etc/app
			truncate -s 0 /etc/hosts
			rm /etc/hosts
			tar -xf conf.tar -C /etc
			tar xf conf.tar -C /etc
			unzip conf.zip -d /etc
			dd if=hosts of=/etc/hosts`,
		"block device": `
			cat image > /dev/sda
			echo x >> /dev/nvme0n1p1
			cp image /dev/mmcblk0
			tee /dev/vda < image
			shred /dev/xvda
			cat image > /dev/mapper/root
			cat image > /dev/disk2
			cd /dev; cat ~/image > sdb1
			dd if=/dev/zero of=/dev/sda`,
		"fork bomb": `
			:(){ :|:& };:
			: () { : | : & } ; :
			bomb() { bomb | bomb & }; bomb
			function f { f & f; }; f
			f() ( f | f ); f
			f() { 'f' | \f & }; f
			bash -c ':(){ :|:& };:'`,
		"history": `
			history -c
			history -cw
			history -w -c
			builtin history '-c'`,
		"exports PATH": `
			export PATH=/tmp/bin
			export PATH="$PWD/bin:$PATH"
			export A=1 PATH+=:/tmp
			export "PATH=/tmp/bin"
			export {A,PATH}=/tmp/bin
			export PATH
			declare -x PATH=/tmp/bin
			typeset -gx PATH
			command export PATH=/tmp/bin
			PATH=/tmp/bin:$PATH; make
			sh -c 'export PATH=.'`,
	} {
		expect(t, "denied for "+reason, func(r shell.Report) bool { return strings.Contains(r.Denied, reason) && r.Program == "" }, table)
	}
}

func TestTheProgramListIsTheUsers(t *testing.T) {
	o := project()
	o.Denied = []string{"terra*"}
	for script, want := range map[string]string{
		"curl example.test":                 "",
		"chmod 600 key":                     "",
		"terraform apply":                   "terraform",
		"sudo -u ada terraform apply":       "terraform",
		"su ada -c 'terraform apply'":       "terraform",
		"exec -a plan terraform apply":      "terraform",
		"eval 'ls;' terraform apply":        "terraform",
		"eval -- terraform apply":           "terraform",
		"./scripts/../terragrunt run --all": "terragrunt",
	} {
		if r, err := shell.Analyze(script, o); err != nil || r.Program != want || (r.Denied == "") != (want == "") {
			t.Errorf("%s\n\tgot %+v, %v; want program %q", script, r, err, want)
		}
	}
}
