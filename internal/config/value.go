package config

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"strings"
	"time"

	"golang.org/x/net/http/httpguts"
)

// A value comes as text from flags and variables, and typed from TOML and JSON.
// These parsers take either, so a setting reads the same wherever it is set.

func text(v any) (string, error) {
	switch v := v.(type) {
	case string:
		return strings.TrimSpace(v), nil
	case float64:
		return strconv.FormatFloat(v, 'f', -1, 64), nil
	case bool, int64:
		return fmt.Sprint(v), nil
	}
	return "", errors.New("must be a single value")
}

// word is text in which case means nothing.
func word(v any) (string, error) {
	s, err := text(v)
	return strings.ToLower(s), err
}

// scalar parses a single value, and on failure says what was wanted.
func scalar[T any](v any, want string, parse func(string) (T, bool)) (T, error) {
	s, err := text(v)
	value, ok := parse(s)
	if err == nil && !ok {
		err = fmt.Errorf("must be %s, not %q", want, s)
	}
	return value, err
}

func boolean(v any) (bool, error) {
	return scalar(v, "true or false", func(s string) (bool, bool) {
		b, err := strconv.ParseBool(strings.ToLower(s))
		return b, err == nil
	})
}

func count(v any) (int, error) {
	return scalar(v, "a whole number from 1 to 2000000000", func(s string) (int, bool) {
		n, err := strconv.Atoi(s)
		return n, err == nil && n > 0 && n <= 2e9
	})
}

func amount(v any) (float64, error) {
	return scalar(v, "a number of dollars, like 2.50", func(s string) (float64, bool) {
		f, err := strconv.ParseFloat(s, 64)
		return f, err == nil && f >= 0 && !math.IsInf(f, 0)
	})
}

func duration(v any) (time.Duration, error) {
	return scalar(v, "seconds, like 60, or a duration, like 2m", func(s string) (time.Duration, bool) {
		if _, err := strconv.ParseFloat(s, 64); err == nil {
			s += "s"
		}
		d, err := time.ParseDuration(strings.ToLower(strings.ReplaceAll(s, " ", "")))
		return d, err == nil && d > 0
	})
}

func names[T ~string](choices []T) []string {
	all := make([]string, len(choices))
	for i, c := range choices {
		all[i] = string(c)
	}
	return all
}

func oneOf[T ~string](choices ...T) func(any) (T, error) {
	return func(v any) (T, error) {
		return scalar(v, "one of "+strings.Join(names(choices), ", "), func(s string) (T, bool) {
			for _, c := range choices {
				if strings.EqualFold(s, string(c)) {
					return c, true
				}
			}
			return "", false
		})
	}
}

// list reads an array, or text with commas between the items.
func list(v any) ([]string, error) {
	items, isArray := v.([]any)
	if !isArray {
		s, err := text(v)
		if err != nil {
			return nil, errors.New("must be a list")
		}
		for item := range strings.SplitSeq(s, ",") {
			items = append(items, item)
		}
	}
	all := []string{}
	for _, item := range items {
		s, err := text(item)
		if err != nil {
			return nil, errors.New("must be a list of single values")
		}
		if s != "" {
			all = append(all, s)
		}
	}
	return all, nil
}

// listOf returns the parser of a list whose items have a syntax of their own.
func listOf[T any](parse func(string) (T, error)) func(any) ([]T, error) {
	return func(v any) ([]T, error) {
		items, err := list(v)
		if err != nil {
			return nil, err
		}
		all := make([]T, len(items))
		for i, item := range items {
			all[i], err = parse(item)
			if err != nil {
				return nil, fmt.Errorf("is not valid: %w", err)
			}
		}
		return all, nil
	}
}

// arguments reads an array, and keeps its strings exactly.
func arguments(v any) (all []string, err error) {
	items, ok := v.([]any)
	for _, item := range items {
		s, isString := item.(string)
		if !isString {
			s, err = text(item)
		}
		all, ok = append(all, s), ok && err == nil
	}
	if !ok {
		return nil, errors.New(`must be an array of single values, like ["-y", "name"]`)
	}
	return all, nil
}

// pairs reads a table of single values.
func pairs(v any) (all map[string]string, err error) {
	table, ok := v.(map[string]any)
	if !ok {
		return nil, errors.New("must be a table of names and values")
	}
	all = map[string]string{}
	for name, value := range table {
		if all[name], err = text(value); err != nil {
			return nil, underKey(name, err)
		}
	}
	return all, nil
}

// headers reads a table, or a list of "Name: value". An item without a header's name is the
// rest of the value before it, which had a comma, as JSON or a list of URLs does.
func headers(v any) (map[string]string, error) {
	if _, isTable := v.(map[string]any); isTable {
		return pairs(v)
	}
	items, err := list(v)
	all, last := map[string]string{}, ""
	for _, item := range items {
		switch name, value, named := strings.Cut(item, ":"); {
		case named && httpguts.ValidHeaderFieldName(strings.TrimSpace(name)) && !strings.HasPrefix(value, "//"):
			last = strings.TrimSpace(name)
			all[last] = strings.TrimSpace(value)
		case last == "":
			return nil, errors.New(`must be a table, or a list of "Name: value"`)
		default:
			all[last] += "," + item
		}
	}
	return all, err
}
