package kindling_test

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/e2e/changes"
	"github.com/kindling-tls/kindling/e2e/kit"
	"github.com/kindling-tls/kindling/internal/problem"
)

var diagnosticStart = regexp.MustCompile(`(?m)^\S+ (error|warning|note): .* \[([a-z0-9-]+)\]$`)

// check returns the diagnostics of a run in a folder, each with its severity and code.
func check(dir string, args ...string) (found [][3]string) {
	command := exec.Command("kindling", append([]string{"check"}, args...)...)
	command.Dir = dir
	out, _ := command.CombinedOutput() // the diagnostics say how it ended
	starts := diagnosticStart.FindAllSubmatchIndex(out, -1)
	for i, at := range starts {
		end := append(starts, []int{len(out)})[i+1][0]
		found = append(found, [3]string{string(out[at[2]:at[3]]), string(out[at[4]:at[5]]), string(out[at[0]:end])})
	}
	return found
}

// The boot tests give the same changes to real etcd.
func TestChecksPageIsWhatTheRulesSay(t *testing.T) {
	t.Parallel()
	examples, harmless := map[string]string{}, ""
	for _, change := range changes.All {
		c := changes.Cluster{Subnet: "10.0.0.1", ClientPort: 2379, PeerPort: 2380}
		names := c.Build(t, change)
		var errors []string
		for _, d := range check(c.Dir, append(names, "--files-dir=.")...) {
			if d[0] == "error" && !slices.Contains(errors, d[1]) {
				errors = append(errors, d[1])
			}
			if examples[d[1]] == "" && (d[1] == change.Code || change.Code == "") {
				examples[d[1]] = fmt.Sprintf("\n%s:\n\n```text\n%s```\n", change.Name, d[2])
			}
		}
		if strings.Join(errors, " ") != change.Code {
			t.Errorf("%s: the errors are %v, and the one cause is %q", change.Name, errors, change.Code)
		}
		if change.Code == "" {
			harmless += "- " + change.Name + "\n"
		} else if !slices.ContainsFunc(problem.Explain(change.Log), func(k problem.Kind) bool { return k.Code == change.Code }) && strings.Contains(change.Log, " ") {
			t.Errorf("explain %q does not lead to %s", change.Log, change.Code)
		}
	}

	// The rules about the host have no etcd to be compared with.
	files, _ := filepath.Glob("testdata/configs/*.*")
	for _, file := range files {
		title, _, _ := strings.Cut(strings.SplitN(string(kit.Read(t, file)), "# ", 2)[1], "\n")
		for _, d := range check("testdata", "configs/"+filepath.Base(file), "--files-dir=certs") {
			if strings.HasPrefix(filepath.Base(file), d[1]+".") {
				examples[d[1]] = fmt.Sprintf("\n%s\n\n```text\n%s```\n", strings.Replace(title, ".", ":", 1), d[2])
			}
		}
		if code, _, _ := strings.Cut(filepath.Base(file), "."); !strings.Contains(examples[code], file[len("testdata/"):]) {
			t.Errorf("%s does not give its code", file)
		}
	}

	var page string
	for _, kind := range problem.Kinds {
		if examples[kind.Code] != "" {
			page += fmt.Sprintf("\n### `%s`\n\n%s\n%s", kind.Code, strings.TrimSpace(kind.Summary+"\n"+problem.Background[kind.Code]), examples[kind.Code])
		}
	}
	generated(t, "docs/checks.md", page+"\n## Changes that are no error\n\n"+harmless)
}

func TestWhatRenderWritesPassesCheck(t *testing.T) {
	t.Parallel()
	for spec, formats := range map[string][]string{
		"flatcar": {"ignition", "butane", "shell"}, "fcos": {"ignition", "butane", "shell"}, "linux": {"cloud-config", "shell", "mime"}, "aws": {"", "shell"},
	} {
		var first string
		for _, format := range formats {
			out := t.TempDir()
			kit.Kindling(t, "render", "testdata/golden/"+spec+".yaml", "--frozen", "--out", out, "--format", format)
			_, said, _ := kit.Try("validate", "testdata/golden/"+spec+".yaml", "--format", format)
			entries, _ := os.ReadDir(out)
			var names []string
			for _, entry := range entries[1:] { // after .gitignore
				names = append(names, entry.Name())
			}
			for _, d := range check(out, names...) {
				if !strings.Contains(said, "["+d[1]+"]") || d[0] == "error" {
					t.Errorf("%s as %s: %s", spec, format, d[2])
				}
			}
			// So that it did not pass by finding nothing.
			shown := string(kit.Kindling(t, "inspect", filepath.Join(out, names[len(names)-1])))
			etcd := regexp.MustCompile(`(?s)etcd, from .*?\nunit `).FindString(shown)
			if first == "" {
				first = etcd
			}
			if !strings.Contains(etcd, "--peer-cert-file=") || etcd != first || strings.Contains(shown, "PRIVATE KEY") || strings.Count(shown, ", hidden") != 3 {
				t.Errorf("%s as %s is read as:\n%s", spec, format, shown)
			}
		}
	}
}
