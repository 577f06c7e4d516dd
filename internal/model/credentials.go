package model

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync"
	"time"

	"golang.org/x/net/http/httpguts"
)

// ownKeyEnv holds the key for whichever base URL the user names.
const ownKeyEnv = "BELAY_API_KEY"

// credentials are what may be sent to one server.
type credentials struct {
	key     string
	command *keyCommand // if set, it prints the key
	aws     *awsSigner  // if set, it signs each request in place of a key
	headers map[string]string
	// keyFix says what to do if the server wants another key.
	keyFix string
}

// withKey returns e, which the user gave as a base URL, with the first key that is
// set and may be sent there.
func (e endpoint) withKey(o Options) endpoint {
	if o.Provider != "" && o.KeyEnv == "" && o.StoredKey != "" {
		e.key, e.keyFix = o.StoredKey, "give `belay login` another key"
		return e
	}
	names, fix := []string{o.KeyEnv, ownKeyEnv}, "set "+ownKeyEnv
	if o.Provider != "" { // that key was not meant for whichever provider is chosen later
		names, fix = []string{o.KeyEnv}, "give the provider "+o.Provider+" an api-key-env"
	}
	if p := e.provider; p.keyEnv != "" {
		names, fix = append(names, p.keyEnv), "set "+p.keyEnv
	}
	paired, err := parseEndpoint(o.env("OPENAI_BASE_URL"))
	if err == nil && paired.base.String() == e.base.String() {
		names = append(names, "OPENAI_API_KEY")
	}
	name, ok := first(names, func(name string) bool { return o.env(name) != "" })
	if ok {
		return e.withKeyIn(o, name)
	}
	return e.withNoKey(fix)
}

func (e endpoint) withKeyIn(o Options, variable string) endpoint {
	e.key, e.keyFix = o.env(variable), "check the key in "+variable
	return e
}

func (e endpoint) withNoKey(fix string) endpoint {
	e.keyFix = "no key was sent, so " + fix
	return e
}

// withKeyFrom returns e with the key that a line prints. Messages call the line by a name.
func (e endpoint) withKeyFrom(o Options, name, line string) endpoint {
	e.credentials = credentials{command: &keyCommand{name: name, line: line, run: o.Run}, keyFix: "check the key that " + name + " prints"}
	return e
}

// checkKeyEnv reports a KeyEnv that names no variable. People put the key itself
// there, so the name is quoted only if it looks like one.
func checkKeyEnv(o Options) error {
	switch {
	case o.KeyEnv == "" || o.KeyCommand != "" || o.env(o.KeyEnv) != "":
		return nil
	case strings.Trim(o.KeyEnv, "ABCDEFGHIJKLMNOPQRSTUVWXYZ_0123456789") == "":
		return fmt.Errorf("--api-key-env names %s, which is not set: export it with your key", o.KeyEnv)
	default:
		return errors.New("--api-key-env names no variable that is set: give it the variable's name, not the key")
	}
}

// expandHeaders returns the user's headers with each ${NAME} replaced. An error quotes no value.
func expandHeaders(o Options) (headers map[string]string, err error) {
	headers = map[string]string{}
	for name, value := range o.Headers {
		headers[name] = regexp.MustCompile(`\$\{\w+\}`).ReplaceAllStringFunc(value, func(found string) string {
			variable := found[2 : len(found)-1]
			if o.env(variable) == "" {
				err = fmt.Errorf("the header %q needs %s, which is not set", name, variable)
			}
			return o.env(variable)
		})
		if !httpguts.ValidHeaderFieldName(name) || !httpguts.ValidHeaderFieldValue(headers[name]) {
			err = fmt.Errorf("the header %q has a character that HTTP does not allow", name)
		}
	}
	return headers, err
}

// authorize adds e's credentials to a request. Anthropic's API takes them in its own way.
func (e endpoint) authorize(req *http.Request, body payload, asAnthropic bool) (err error) {
	key := e.key
	if e.command != nil {
		if key, err = e.command.key(req.Context()); err != nil {
			return err
		}
	}
	isToken := e.provider.id == vertex || strings.HasPrefix(key, "eyJ") // from a sign-in
	if key != "" && asAnthropic && !isToken {
		req.Header.Set("X-Api-Key", key)
	}
	// Gateways differ on which of the two they read.
	if key != "" && (!asAnthropic || isToken || e.provider.id == "" || e.provider.api != anthropicName) {
		req.Header.Set("Authorization", "Bearer "+key)
	}
	if asAnthropic && e.provider.id != vertex {
		req.Header.Set("Anthropic-Version", "2023-06-01")
	}
	for name, value := range e.headers {
		req.Header.Set(name, value)
	}
	if e.aws != nil {
		return e.aws.sign(req, body.join())
	}
	return nil
}

// source returns the command that the credentials come from, or nil.
func (c credentials) source() *keyCommand {
	if c.aws != nil {
		return c.aws.command
	}
	return c.command
}

// Credentials returns what the client now signs in with, as variables whose names tell a
// secret from a plain header. A key that a command prints can change with any request.
func (c *Client) Credentials() (variables []string) {
	e := c.endpoint
	for _, secret := range append(e.aws.secrets(), e.key, firstLine(e.command.latest())) {
		variables = append(variables, ownKeyEnv+"="+secret)
	}
	for _, name := range slices.Sorted(maps.Keys(e.headers)) {
		value := e.headers[name]
		if strings.HasSuffix(strings.ToLower(name), "authorization") {
			name, value = ownKeyEnv, withoutScheme(value)
		}
		variables = append(variables, name+"="+value)
	}
	return variables
}

// withoutScheme returns a header's value without a first word such as "Bearer".
func withoutScheme(value string) string { return value[strings.LastIndex(value, " ")+1:] }

// redact removes e's credentials from text that a server may have echoed them in.
func (e endpoint) redact(text string) string {
	password, _ := e.base.User.Password()
	secrets := slices.Concat([]string{e.key, password, firstLine(e.command.latest())}, e.aws.secrets())
	for _, values := range e.base.Query() {
		secrets = append(secrets, values...)
	}
	for value := range maps.Values(e.headers) {
		secrets = append(secrets, withoutScheme(value))
	}
	for _, secret := range secrets {
		if len(secret) >= 4 { // anything shorter is a placeholder, and would match ordinary words
			text = strings.ReplaceAll(text, secret, "[redacted]")
		}
	}
	return text
}

const (
	keyLifetime       = 5 * time.Minute // which is less than a cloud's token has left when its tool prints it
	keyCommandTimeout = time.Minute     // for someone to unlock a password manager
)

// A keyCommand is a line that prints a key. It is safe for concurrent use.
type keyCommand struct {
	name, line string
	run        func(ctx context.Context, line string) (string, error)

	mu      sync.Mutex // held while the line runs, so that it runs once for all who wait
	printed string
	expires time.Time
}

// output returns what the line printed, and runs it again if that is old.
func (k *keyCommand) output(ctx context.Context) (string, error) {
	k.mu.Lock()
	defer k.mu.Unlock()
	if time.Now().Before(k.expires) {
		return k.printed, nil
	}
	ctx, cancel := context.WithTimeoutCause(ctx, keyCommandTimeout, fmt.Errorf("it took over %v", keyCommandTimeout))
	defer cancel()
	printed, err := k.run(ctx, k.line)
	switch printed = strings.TrimSpace(strings.TrimPrefix(printed, "\uFEFF")); {
	case err != nil && ctx.Err() != nil:
		return "", fmt.Errorf("%s gave no key: %w", k.name, context.Cause(ctx))
	case err != nil:
		return "", fmt.Errorf("%s gave no key: %s", k.name, oneLine(err.Error()))
	case printed == "":
		return "", fmt.Errorf("%s printed no key", k.name)
	}
	k.printed, k.expires = printed, time.Now().Add(keyLifetime)
	return printed, nil
}

// key returns the first line of the output. A password manager may print notes below it.
func (k *keyCommand) key(ctx context.Context) (string, error) {
	printed, err := k.output(ctx)
	return firstLine(printed), err
}

// latest returns the last output, without running the line. A nil command has none.
func (k *keyCommand) latest() string {
	if k == nil {
		return ""
	}
	k.mu.Lock()
	defer k.mu.Unlock()
	return k.printed
}

// expire has the line run again when its output is next needed.
func (k *keyCommand) expire() {
	k.mu.Lock()
	defer k.mu.Unlock()
	k.expires = time.Time{}
}

func firstLine(text string) string {
	line, _, _ := strings.Cut(text, "\n")
	return strings.TrimSpace(line)
}
