package cli

import (
	"cmp"
	"encoding/json"
	"fmt"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/identity"
	"github.com/kindling-tls/kindling/internal/pipeline"
	"github.com/kindling-tls/kindling/internal/problem"
	"github.com/kindling-tls/kindling/internal/spec"
)

func horizon(within string) (time.Time, error) {
	span, ok := spec.ParseSpan(within)
	if !ok {
		return time.Time{}, usageError(fmt.Sprintf("--within cannot be %q; write hours, days or years, such as 30d", within))
	}
	return time.Now().Add(span), nil
}

func (a *app) statusCommand() *cobra.Command {
	var within string
	var asJSON bool
	command := &cobra.Command{
		Use:   "status SPEC",
		Short: "List every identity, with its expiry and any drift from the spec",
		Long: `List every identity. With --within, exit 1 if one ends in that time, is missing,
or no longer fits the spec.`,
		Example: "  kindling pki status cluster.yaml --within 30d",
		Args:    takes("SPEC"),
	}
	command.Flags().StringVar(&within, "within", "30d", "count what ends in this `time` as due")
	command.Flags().BoolVar(&asJSON, "json", false, "print JSON, as --report json does too")
	command.RunE = func(_ *cobra.Command, args []string) error {
		until, err := horizon(within)
		if err != nil {
			return err
		}
		s, err := a.loadStored(args[0])
		if err != nil {
			return err
		}
		r, verdict := a.run(pipeline.Job{Spec: s, Store: &identity.Options{Survey: true}})
		if r.Identities == nil {
			return verdict
		}
		all := r.Identities.Statuses(time.Now(), until)
		if command.Flags().Changed("within") && slices.ContainsFunc(all, func(s identity.Status) bool { return s.State != identity.OK && s.State != identity.Departed }) {
			verdict = errInput
		}
		if asJSON || a.report == string(diag.JSON) {
			out, _ := json.MarshalIndent(struct {
				Identities []identity.Status `json:"identities"`
				Rotation   int               `json:"rotation_phase"`
			}{all, r.Identities.Phase()}, "", "  ") // strings and times always encode
			return cmp.Or(a.print(append(out, '\n')), verdict)
		}
		if r.Identities.Phase() > 0 {
			a.progress("the etcd CA is being rotated, and is in phase %d of 3", r.Identities.Phase())
		}
		return cmp.Or(a.table(statusRows(all)), verdict)
	}
	return command
}

func statusRows(all []identity.Status) [][]string {
	rows := [][]string{{"IDENTITY", "EXPIRES", "STATE"}}
	for _, s := range all {
		expires := "-"
		if !s.Expires.IsZero() {
			expires = problem.Day(s.Expires)
		}
		rows = append(rows, []string{s.Name, expires, strings.TrimSuffix(s.State+": "+s.Reason, ": ")})
	}
	return rows
}
