package shell

import (
	"slices"
	"strings"
)

// Sets of names are written as one string with spaces between, so that the
// tables of this package read like the manual pages they come from.

func among(name, set string) bool {
	if !strings.Contains(set, name) { // This is much quicker, and settles most.
		return false
	}
	for each := range strings.FieldsSeq(set) {
		if each == name {
			return true
		}
	}
	return false
}

// An option is a flag such as -f or --force, with its value if it has one.
type option struct {
	name  string
	value word
}

// is reports whether o is in set. A long option may be abbreviated.
func (o option) is(set string) bool {
	for each := range strings.FieldsSeq(set) {
		if each == o.name || len(o.name) > len("--") && strings.HasPrefix(each, o.name) {
			return true
		}
	}
	return false
}

type options []option

func (opts options) has(set string) bool {
	return slices.ContainsFunc(opts, func(o option) bool { return o.is(set) })
}

func (opts options) values(set string) []word {
	var values []word
	for _, o := range opts {
		if o.is(set) {
			values = append(values, o.value)
		}
	}
	return values
}

// leadingOptions parses the options before the first operand. Those in valued take a value.
func leadingOptions(args []word, valued string) (opts options, rest []word) {
	for len(args) > 0 && isOption(args[0]) {
		if args[0].value == "--" {
			return opts, args[1:]
		}
		opts, args = takeOption(opts, args, valued)
	}
	return opts, args
}

// parseOptions parses options as GNU programs and git do, among the operands too.
func parseOptions(args []word, valued string) (opts options, operands []word) {
	for len(args) > 0 {
		switch {
		case args[0].value == "--":
			return opts, append(operands, args[1:]...)
		case isOption(args[0]):
			opts, args = takeOption(opts, args, valued)
		default:
			operands, args = append(operands, args[0]), args[1:]
		}
	}
	return opts, operands
}

// skipDoubleDash drops the -- that eval and the keyword time allow before a command.
func skipDoubleDash(words []word) []word {
	if len(words) > 0 && words[0].value == "--" {
		return words[1:]
	}
	return words
}

func isOption(w word) bool { return len(w.value) > 1 && w.value[0] == '-' }

// takeOption moves the first of args, a long option or a bundle of short ones,
// and its value to opts.
func takeOption(opts options, args []word, valued string) (options, []word) {
	arg, rest := args[0], args[1:]
	if strings.HasPrefix(arg.value, "--") {
		name, _, attached := strings.Cut(arg.value, "=")
		o := option{name: name}
		if attached {
			o.value = arg.after(name + "=")
		} else if o.is(valued) && len(rest) > 0 {
			o.value, rest = rest[0], rest[1:]
		}
		return append(opts, o), rest
	}
	for i := 1; i < len(arg.value); i++ {
		o := option{name: "-" + arg.value[i:i+1]}
		if !o.is(valued) {
			opts = append(opts, o)
			continue
		}
		o.value = arg.after(arg.value[:i+1])
		if o.value.value == "" && len(rest) > 0 {
			o.value, rest = rest[0], rest[1:]
		}
		return append(opts, o), rest
	}
	return opts, rest
}
