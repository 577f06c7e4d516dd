package secrets_test

import (
	"strings"
	"testing"

	"belay/internal/secrets"
)

func TestEnvironment(t *testing.T) {
	// Each entry is shown to a vault that has it in its environment.
	for entry, want := range map[string]string{
		"OPENAI_API_KEY=plain-value":                   "OPENAI_API_KEY=█",
		"my_apikey=plain-value":                        "my_apikey=█",
		"APP_SECRETS=plain=value":                      "APP_SECRETS=█",
		"npm_config__auth=plain-value":                 "npm_config__auth=█",
		"TOKEN2=plain-value":                           "TOKEN2=█",
		"PGPASSWORD=plain-value":                       "PGPASSWORD=█",
		"DB_PASSWD=two lines\nof secret":               "DB_PASSWD=█\n█",
		"AWS_SECRET=/" + fake(alnumBytes, 39):          "AWS_SECRET=█",
		"DATABASE_URL=postgres://app:p@ss/word@db/app": "DATABASE_URL=postgres://app:█@db/app",
		"CACHE=redis://:short@cache":                   "CACHE=redis://:█@cache",
		"DSN=https://" + fake(hexBytes, 32) + "@h/1":   "DSN=https://█@h/1",
		"HOOK=https://h/in?a=1&token=plain-value":      "HOOK=https://h/in?a=1&token=█",
		"DB_PASS=plain-value":                          "DB_PASS=█",
		"DB_PASS_PROD=plain-value":                     "DB_PASS_PROD=█",
		"dbPass=plain-value":                           "dbPass=█",
		"MYSQL_PWD=plain-value":                        "MYSQL_PWD=█",
		"SMTP_PASSPHRASE=plain-value":                  "SMTP_PASSPHRASE=█",
		"ENCRYPTION_SALT=plain-value":                  "ENCRYPTION_SALT=█",
		"SSHPASS=plain-value":                          "SSHPASS=█",
		"DBPASSWORD=plain-value":                       "DBPASSWORD=█",
		"PassWord=plain-value":                         "PassWord=█",
		"NGROK_AUTHTOKEN=plain-value":                  "NGROK_AUTHTOKEN=█",
		"DB=Server=db;Pwd=plain-value;Uid=app":         "DB=Server=db;Pwd=█;Uid=app",
		"DB=jdbc:mysql://db/app?pwd=plain-value":       "DB=jdbc:mysql://db/app?pwd=█",

		"PWD=/x7Kq2/a9Bc3":                         "",
		"OLDPWD=/x7Kq2/a9Bc3":                      "",
		"INIT_PWD=/home/ada/app":                   "",
		"CACHE_BYPASS=plain-value":                 "",
		"COMPASS=north-west":                       "",
		"PASSENGER_APP_ENV=plain-value":            "",
		"PASS_THRESHOLD=0.99999999":                "",
		"BELAY_PASS_ENV=DATABASE_NAME":             "",
		"SALT_MASTER=192.168.100.10":               "",
		"PROXY_PASS=http://backend:8080":           "",
		"API_KEY=$(pass show api)":                 "",
		"KEYBOARD=plain-value":                     "",
		"GIT_AUTHOR_NAME=Ada Lovelace":             "",
		"TOKENIZERS_PARALLELISM=disabled":          "",
		"API_KEY=short":                            "",
		"API_KEY=":                                 "",
		"API_KEY=${OTHER_KEY}":                     "",
		"SSH_AUTH_SOCK=/tmp/ssh-x7Kq2/agent.12":    "",
		"KEY_FILE=/run/secrets/signing":            "",
		"GOOGLE_CREDENTIALS=config/account.json":   "",
		`KEY_FILE=C:\Users\ada\key`:                "",
		"AUTH_URL=https://login.example.test/in":   "",
		"REGISTRY=https://example.test:8443/@acme": "",
		"REMOTE=ssh://git@example.test/app":        "",
		"no equals sign":                           "",
	} {
		variables := 1
		if want == "" {
			want, variables = entry, 0
		}
		if v := newVault(entry); masked(v, entry) != want || v.Variables() != variables {
			t.Errorf("%q: got %q and %d variables", entry, masked(v, entry), v.Variables())
		}
	}
}

func TestAValueThatIsAWordIsHiddenOnlyInItsPlace(t *testing.T) {
	v := newVault("DB_PASSWORD=postgres", "AUTH_PROVIDER=keycloak", "URL=db://app:app@host")
	got := masked(v, "DB_PASSWORD=postgres AUTH_PROVIDER=keycloak db://app:app@host; app uses postgres and keycloak")
	if want := "DB_PASSWORD=█ AUTH_PROVIDER=█ db://app:█@host; app uses postgres and keycloak"; got != want {
		t.Errorf("got %q", got)
	}
}

func TestNamedVariablesAreSecret(t *testing.T) {
	v := secrets.New(nil, []string{"LLM=plain-value", "OTHER=other-value"}, []string{"LLM", "UNSET"}, nil)
	if got := masked(v, "plain-value other-value"); got != "█ other-value" || v.Variables() != 1 {
		t.Errorf("got %q and %d variables", got, v.Variables())
	}
}

func TestIsDotenv(t *testing.T) {
	for want, names := range map[bool]string{
		true:  ".env .env.local .env.production.local .env-test prod.env .ENV .envrc .envrc.local .dev.vars .dev.vars.staging .flaskenv .Renviron .npmrc prod.tfvars",
		false: ".env.example .env.sample .env.local.template example.env .envrc.example .dev.vars.example example.tfvars .secrets.baseline env env.go .environment",
	} {
		for name := range strings.FieldsSeq(names) {
			if secrets.IsDotenv(name) != want {
				t.Errorf("IsDotenv(%q) is not %v", name, want)
			}
		}
	}
}

func TestLearn(t *testing.T) {
	t.Setenv("NAME", "from-the-process")
	for _, c := range []struct{ file, masked, printed string }{
		{"A_KEY=plain-value", "A_KEY=█", "plain-value"},
		{"\ufeffA_KEY=plain-value\r\nPORT=80808080\r\n", "\ufeffA_KEY=█\r\nPORT=80808080\r\n", "plain-value"},
		{"  export A_KEY = plain-value  # ask Ada\n", "  export A_KEY = █  # ask Ada\n", "plain-value"},
		{"A_KEY: plain-value", "A_KEY: █", "plain-value"},
		{"A_KEY=plain#value", "A_KEY=█", "plain#value"},
		{"A_KEY='plain # value' # note", "A_KEY='█' # note", "plain # value"},
		{`A_KEY='plain-value\'`, `A_KEY='█'`, `plain-value\`},
		{`A_KEY="say \"plain\" value"`, `A_KEY="█"`, `say "plain" value`},
		{`A_KEY="first line\nsecond line"`, `A_KEY="█"`, "second line"},
		{"A_KEY=\"first line\r\nsecond line\"\r\n", "A_KEY=\"█\r\n█\"\r\n", "first line"},
		{"A_KEY=plain-$NAME", "A_KEY=█", "plain-$NAME"},
		{"# A_KEY=former-value\n# Token: whatever you like\n", "# A_KEY=█\n# Token: whatever you like\n", "former-value"},
		{"A_KEY= # fill this in\nB_KEY=plain-value", "A_KEY= # fill this in\nB_KEY=█", "plain-value"},
		{"what?\nA_KEY=\"never closed\nB_KEY=\"plain-value\"\n", "what?\nA_KEY=\"█\nB_KEY=\"█\"\n", "plain-value"},
		{"export PORT=1 A_KEY=plain-value B=2", "export PORT=1 A_KEY=█ B=2", "plain-value"},
		{"has nix && declare -x A_KEY='plain value'; use nix", "has nix && declare -x A_KEY='█'; use nix", "plain value"},
		{"//npm.example:8443/:_authToken=plain-value", "//npm.example:8443/:_authToken=█", "plain-value"},
		{`db_pass = "plain-value"`, `db_pass = "█"`, "plain-value"},
		{"URL=db://app:plain%20value@host", "URL=db://app:█@host", "plain value"},
	} {
		v := newVault()
		v.Learn([]byte(c.file))
		v.Learn([]byte(c.file))
		if got := masked(v, c.file); got != c.masked {
			t.Errorf("%q: got %q, want %q", c.file, got, c.masked)
		}
		if got := masked(v, "<"+c.printed+"> from-the-process"); got != "<█> from-the-process" {
			t.Errorf("%q: its value is printed as %q", c.file, got)
		}
	}
}

func TestLearnUTF16(t *testing.T) {
	file := []byte{0xff, 0xfe}
	for _, c := range []byte("A_KEY=plain-value\r\n") {
		file = append(file, c, 0)
	}
	v := newVault()
	v.Learn(file)
	if got := masked(v, "plain-value"); got != "█" {
		t.Errorf("got %q", got)
	}
}

func TestReveals(t *testing.T) {
	v := newVault("A_KEY=plain-value")
	for text, want := range map[string]bool{"Use plain-value.": true, "Use $A_KEY.": false} {
		if got := v.Reveals(text); got != want {
			t.Errorf("%q: got %v, want %v", text, got, want)
		}
	}
}

func TestSettingsOfAuthenticationAreNotHiddenInSource(t *testing.T) {
	v := newVault()
	v.Learn([]byte("AUTH_HEADER=Authorization\nTOKEN_TYPE=access_token\nAUTH_COOKIE_NAME=session_token\nAUTH_USER_MODEL=accounts.User\n" +
		"SECRET_KEY_BASE=9f86d081884c7d65\nDB_PASSWORD_PROD=Zebra-horse-991\nSMTP_PASSWORD_OLD=qwhzkdmvnrtplxcb\nDB_PASSWORD=plain_words\n"))
	const source = `h.Get("Authorization"); j["access_token"]; var session_token; FK("accounts.User")`
	for text, want := range map[string]string{
		source:                    source,
		"TOKEN_TYPE=access_token": "TOKEN_TYPE=█",
		"9f86d081884c7d65 Zebra-horse-991 qwhzkdmvnrtplxcb plain_words": "█ █ █ █",
	} {
		if got := masked(v, text); got != want {
			t.Errorf("got %q, want %q", got, want)
		}
	}
}

func TestAGeneratedPasswordIsHiddenInAnyFile(t *testing.T) {
	for _, name := range []string{"DB_PASS: ", "MYSQL_PWD=", "smtp_passphrase = ", "ENCRYPTION_SALT="} {
		if got := masked(newVault(), name+fake(alnumBytes, 24)); got != name+"█" {
			t.Errorf("got %q", got)
		}
	}
	const source = "first_pass = computeSha256OfTheInput\nbypass = x7Kq2a9Bc3x7Kq2a9Bc3\nINIT_PWD=/tmp/build-x7Kq2a9Bc3"
	if got := masked(newVault(), source); got != source {
		t.Errorf("got %q", got)
	}
}

func TestValuesThatStartAlikeAreAllFound(t *testing.T) {
	v := newVault("A_KEY=plain-value", "B_KEY=plain-value-too", "C_KEY=plain-other", "D=db://:x@host")
	if got := masked(v, "plain-value-too plain-other plain-valu :x@ plain-value"); got != "█ █ plain-valu :█@ █" {
		t.Errorf("got %q", got)
	}
}
