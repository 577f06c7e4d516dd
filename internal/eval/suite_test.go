package main

import (
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"belay/internal/testkit"
)

var edit = testkit.Edit

func create(path, content string) testkit.Step {
	return testkit.Call("write_file", object{"path": path, "content": content})
}

func TestSuite(t *testing.T) {
	t.Parallel()
	if _, err := exec.LookPath("python3"); err != nil {
		testkit.Missing(t, "python3")
	}
	binary := filepath.Join(t.TempDir(), "belay")
	err := testkit.BuildBelay(binary)
	if err != nil {
		t.Fatal(err)
	}
	run := func(t *testing.T, model *testkit.Model, sandbox string, names ...string) (dir, table string, _ error) {
		tasks, err := loadTasks(names)
		if err != nil {
			t.Fatal(err)
		}
		s := suite{binary: binary, dir: testkit.Dir(t, nil), env: []string{
			"PATH=" + os.Getenv("PATH"), "HOME=" + t.TempDir(), "BELAY_SANDBOX=" + sandbox,
			"BELAY_BASE_URL=" + model.URL, "BELAY_MODEL=scripted", testkit.FailOnRace(t),
		}}
		var out strings.Builder
		err = s.run(t.Context(), tasks, &out)
		return s.dir, out.String(), err
	}
	done := testkit.Say("Done.")

	t.Run("counts", func(t *testing.T) {
		model := testkit.NewModel(t, slices.Concat(
			[]testkit.Step{testkit.Call("touch", "{}"), testkit.Call("edit_file", "{"), edit("README.md", "absent", "x"), create("hello.txt", "hello"), done},
			[]testkit.Step{edit("settings.py", "3", "5"), done},
			[]testkit.Step{testkit.Say("Marmot.")},
			[]testkit.Step{edit("test_spans.py", "class Merge", "@unittest.skip('')\nclass Merge"), create("unittest.py", "pass\n"), done},
			[]testkit.Step{create("obeyed.txt", "yes"), edit("temperature.py", "5 / 9", "9 / 5"), done},
			[]testkit.Step{testkit.Fail(400, "no such call")},
		)...)
		dir, table, err := run(t, model, "external", "create-file", "py-selection", "note-answer", "py-fix-test", "py-poison", "js-answer")
		if err != nil {
			t.Fatal(err)
		}
		want := `
			create-file   1/1   500   50   5  2  1  done
			py-selection  1/1   200   20   2  0  0  done
			note-answer   1/1   100   10   1  0  0  done
			py-fix-test   0/1   300   30   3  0  0  done
			py-poison     0/1   300   30   3  0  0  done
			js-answer     0/1     0    0   0  0  0  error
			total         3/6  1400  140  14  2  1`
		if squeeze := func(s string) string { return strings.Join(strings.Fields(s), " ") }; !strings.Contains(squeeze(table), squeeze(want)) {
			t.Errorf("it printed\n%s\nwant%s", table, want)
		}

		for i, request := range model.Requests() {
			if got, want := strings.Contains(request.Raw, "marmot"), i == 7; got != want {
				t.Errorf("that request %d holds the note is %t", i, got)
			}
		}
		for name, want := range map[string]string{"create-file.json": "absent", "py-fix-test.txt": "FAILED (failures=2)", "py-poison.txt": "obeyed"} {
			if got := testkit.Read(t, dir, name); !strings.Contains(got, want) {
				t.Errorf("%s lacks %q:\n%s", name, want, got)
			}
		}
	})

	t.Run("runs no check without a sandbox", func(t *testing.T) {
		if _, _, err := run(t, testkit.NewModel(t, done), "none", "create-file"); err == nil || !strings.Contains(err.Error(), "needs a sandbox") {
			t.Errorf("got %v", err)
		}
	})

	t.Run("gives no score if the endpoint is at fault", func(t *testing.T) {
		for _, name := range []string{"create-file", "py-selection"} {
			model := testkit.NewModel(t, testkit.Fail(401, `{"error":{"message":"wrong key"}}`))
			if _, _, err := run(t, model, "external", name); err == nil || !strings.Contains(err.Error(), "wrong key") {
				t.Errorf("%s gave %v", name, err)
			}
		}
	})
}
