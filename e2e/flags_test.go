package e2e

import (
	"os/exec"
	"regexp"
	"strings"
	"testing"

	"github.com/kindling-tls/kindling/e2e/kit"
	"github.com/kindling-tls/kindling/internal/target"
)

func TestFlagTable(t *testing.T) {
	t.Parallel()
	for version, tool := range kit.Etcd {
		t.Run(version, func(t *testing.T) {
			t.Parallel()
			compareFlags(t, version, tool.Path(t))
		})
	}
}

// compareFlags gives a real etcd every flag that the table says it has, at once,
// and each of the others by itself.
func compareFlags(t *testing.T, release, etcd string) {
	t.Helper()
	version, _ := target.ParseVersion(release)
	samples := map[target.FlagKind]string{
		target.Bool: "true", target.Int: "1", target.Uint: "1", target.Duration: "1s", target.Retention: "1",
		target.ListenURLs: "https://127.0.0.1:1", target.AdvertiseURLs: "https://127.0.0.1:1",
	}
	texts := map[string]string{"cors": "*", "v2-deprecation": "write-only"}
	parse := func(args ...string) (string, error) {
		command := exec.Command(etcd, append(args, "--version")...)
		command.Env = []string{}
		out, err := command.CombinedOutput()
		first, _, _ := strings.Cut(string(out), "\n")
		return first, err
	}

	var all []string
	for _, name := range target.AllFlags() {
		flag, has := version.Flag(name)
		if !has {
			if out, _ := parse("--" + name + "=1"); !strings.Contains(out, "not defined") {
				t.Errorf("the table says that it lacks --%s, and etcd says: %s", name, out)
			}
			continue
		}
		value := samples[flag.Kind]
		if flag.Kind == target.Text {
			if value = texts[name]; flag.Wants("x") != "" {
				value = strings.Trim(strings.Fields(flag.Wants("x"))[0], ",")
			}
		}
		if flag.Kind == target.Gates {
			help, _ := exec.Command(etcd, "--help").CombinedOutput()
			gates := strings.Join(regexp.MustCompile(`\w+=true\|`).FindAllString(string(help), -1), ",")
			if value = strings.ReplaceAll(gates, "|", ""); value == "" || flag.Wants(value) != "" {
				t.Errorf("etcd has the gates %q, and the table wants %s", value, flag.Wants(value))
			}
		}
		all = append(all, "--"+name+"="+value)
	}
	if out, err := parse(all...); err != nil || !strings.Contains(out, release) {
		t.Errorf("etcd does not take the table's flags: %v: %s", err, out)
	}
}
