package kindling_test

import (
	"fmt"
	"maps"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/e2e/kit"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/target"
)

var (
	fence     = regexp.MustCompile("(?ms)^```(\\w+)\n(.*?)^```$")
	namedFile = regexp.MustCompile(`^# ([\w./-]+\.\w+)\n`)
	link      = regexp.MustCompile(`\]\(([^):#]+)(?:#[^)]*)?\)`)
)

func pages(t *testing.T) []string {
	t.Helper()
	top, _ := filepath.Glob("*.md")
	docs, _ := filepath.Glob("docs/*.md")
	return append(top, docs...)
}

// Each page is run from top to bottom, in a folder that has examples/ and the
// fixed certs/. A block whose first line is "# NAME" is written to that file. In
// a console block, each "$ " line is run and must print what follows it, where …
// stands for anything; one that ends in "# exits N" must do so.
func TestDocs(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		t.Run(page, func(t *testing.T) {
			t.Parallel()
			dir := filepath.Dir(kit.Spec(t, ""))
			kit.Must(t, os.Remove(filepath.Join(dir, "cluster.yaml")))
			for _, name := range []string{"cluster.yaml", "corp-root.pem"} {
				kit.Write(t, filepath.Join(dir, "examples", name), kit.Read(t, "examples", name))
			}
			for _, block := range fence.FindAllStringSubmatch(string(kit.Read(t, page)), -1) {
				if name := namedFile.FindStringSubmatch(block[2]); name != nil {
					kit.Write(t, filepath.Join(dir, name[1]), block[2])
				} else if block[1] == "console" {
					transcript(t, dir, block[2])
				}
			}
		})
	}
}

func transcript(t *testing.T, dir, text string) {
	t.Helper()
	for _, step := range strings.Split("\n"+text, "\n$ ")[1:] {
		line, want, _ := strings.Cut(step, "\n")
		_, exit, _ := strings.Cut(line, "# exits ")
		command := exec.Command("sh", "-c", line)
		command.Dir = dir
		out, _ := command.CombinedOutput()
		pattern := "(?s)^" + strings.ReplaceAll(regexp.QuoteMeta(strings.TrimSpace(want)), "…", ".*") + "$"
		if code := command.ProcessState.ExitCode(); !regexp.MustCompile(pattern).MatchString(strings.TrimSpace(string(out))) || code != 0 && fmt.Sprint(code) != exit || code == 0 && exit != "" {
			t.Errorf("$ %s\nexits %d, and prints\n%s", line, code, out)
		}
	}
}

func TestLinksLeadSomewhere(t *testing.T) {
	t.Parallel()
	for _, page := range pages(t) {
		for _, to := range link.FindAllStringSubmatch(string(kit.Read(t, page)), -1) {
			if _, err := os.Stat(filepath.Join(filepath.Dir(page), to[1])); err != nil {
				t.Errorf("%s: %v", page, err)
			}
		}
		if page != "README.md" && !strings.Contains(string(kit.Read(t, "README.md")), "]("+page+")") {
			t.Errorf("the README does not lead to %s", page)
		}
	}
}

// generated compares the part of a page below its marker.
func generated(t *testing.T, page, text string) {
	t.Helper()
	const marker = "<!-- make generate writes the rest -->\n"
	preface, _, _ := strings.Cut(string(kit.Read(t, page)), marker)
	same(t, page, []byte(preface+marker+text))
}

func TestEveryCodeIsListed(t *testing.T) {
	t.Parallel()
	table := "\n| Code | Severity | Meaning |\n|---|---|---|\n"
	for _, kind := range problem.Kinds {
		table += fmt.Sprintf("| `%s` | %s | %s |\n", kind.Code, kind.Severity, kind.Summary)
	}
	generated(t, "docs/diagnostics.md", table)
}

func TestPlatformTableIsTrue(t *testing.T) {
	t.Parallel()
	var table string
	for _, name := range slices.Sorted(maps.Keys(target.Platforms)) {
		platform := target.Platforms[name]
		table += "| `" + name + "` |"
		for _, p := range target.Placeholders {
			switch {
			case platform.Variable(target.Flatcar, p) != "":
				table += " yes"
			case platform.Variable(target.FCOS, p) != "":
				table += " FCOS"
			}
			table += " |"
		}
		table += strings.TrimSuffix(fmt.Sprint(" ", platform.Limit), " 0") + " |\n"
	}
	rows := regexp.MustCompile(`(?s)(Limit, bytes \|\n[-|]+\n).*?\n\n`)
	same(t, "docs/targets.md", rows.ReplaceAll(kit.Read(t, "docs/targets.md"), []byte("${1}"+table+"\n")))
}
