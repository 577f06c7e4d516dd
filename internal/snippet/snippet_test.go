package snippet

import "testing"

func TestTheReplacementInAReply(t *testing.T) {
	const none = "(none)"
	for _, c := range []struct{ name, original, reply, want string }{
		{"a block amid talk", "a = 1\n", "Sure:\n```py\na = 2\n```\nThat is all.", "a = 2\n"},
		{"before and after", "a = 1\n", "```\na = 1\n```\nbecomes\n```\na = 2\n```", "a = 2\n"},
		{"no change", "a = 1\r\n", "```\na = 1\n```", "a = 1\r\n"},
		{"bare code", "a = 1\n", "a = 2", "a = 2\n"},
		{"part of a line", "1 + 1", "```\n2\n```\n", "2"},
		{"indentation put back", "\tif a {\n\t\tb()\n\t}\n", "```go\nif c {\n\tb()\n\n}\n```", "\tif c {\n\t\tb()\n\n\t}\n"},
		{"indentation that was kept", "    a\n", "```\n    b\n```", "    b\n"},
		{"blank lines at the ends", "\na\n\n", "```\nb\n```", "\nb\n\n"},
		{"a fence inside", "```sh\nls\n```\n", "````md\n```sh\npwd\n```\n````", "```sh\npwd\n```\n"},
		{"a fence inside one as short", "Run\n```sh\nls\n```\nthen\n", "```md\nRun\n```sh\npwd\n```\nthen\n```\nDone.", "Run\n```sh\npwd\n```\nthen\n"},
		{"a fence inside none", "# Run\n```sh\nls\n```\n", "# Run\n```sh\npwd\n```\n", "# Run\n```sh\npwd\n```\n"},
		{"only the inner block", "# To build it\n```sh\nls\n```\n", "```sh\npwd\n```\n", none},
		{"no change, and an example", "a = 1\n", "```\na = 1\n```\nRun it with:\n```sh\npython f\n```", "a = 1\n"},
		{"a word", "a = 1\n", "Done.", none},
		{"no full stop", "a = 1\n", "No changes needed", none},
		{"deletion", "a\n", "```\n```", ""},
		{"prose for prose", "The cta sat.\n", "The cat sat.", "The cat sat.\n"},
		{"a refusal", "a = 1\n", "I cannot do that.", none},
		{"a refusal of prose", "The cta sat.\n", "Sorry, that is unclear.", none},
		{"a question", "a = 1\n", "Which value do you want?", none},
		{"talk before bare code", "a = 1\n", "Here is the code:\na = 2", none},
		{"an open block", "a = 1\n", "```\na = ", none},
		{"nothing", "a = 1\n", " \n", none},
	} {
		got, found := Replacement(c.reply, c.original)
		if !found {
			got = none
		}
		if got != c.want {
			t.Errorf("%s: got %q, want %q", c.name, got, c.want)
		}
	}
}

func TestCodeCannotCloseItsFence(t *testing.T) {
	const code = "a\n```\nb\n"
	if got := blocks(Fenced(code, "md")); len(got) != 1 || got[0] != code {
		t.Errorf("got %q", got)
	}
}
