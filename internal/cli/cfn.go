package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/diag"
	"github.com/kindling-tls/kindling/internal/cfn"
	"github.com/kindling-tls/kindling/internal/machine"
	"github.com/kindling-tls/kindling/internal/target"
)

func (a *app) cfnCommand() *cobra.Command {
	var job cfn.Job
	var urls []string
	command := &cobra.Command{
		Use:   "cfn TEMPLATE...",
		Short: "Add trust to the user data in CloudFormation templates",
		Long: `Find each user data value in YAML or JSON templates, Jinja or not, and patch it as
kindling userdata would. Nothing else in the text changes. What cannot be patched
gets a warning, and does not stop the rest.`,
		Example: "  kindling cfn stack.yaml --ca corp-root.pem --diff\n  kindling cfn *.yaml --spec trust.yaml --in-place\n" +
			"  kindling cfn stack.yaml --spec cluster.yaml --node etcd-1 --resource Etcd1 -o deploy.yaml",
		Args: func(command *cobra.Command, args []string) error {
			return takes("TEMPLATE")(command, args[:min(len(args), 1)])
		},
	}
	p := a.patchFlags(command)
	command.Flags().StringArrayVar(&job.Resources, "resource", nil, "only the resource of this logical `ID`; may be repeated")
	command.Flags().StringArrayVar(&urls, "template-url", nil, "point a nested stack at its patched copy, as `ID=URL`; may be repeated")
	command.MarkFlagsMutuallyExclusive("remove", "template-url")
	command.RunE = func(_ *cobra.Command, args []string) (err error) {
		if p.node != "" && (len(job.Resources) != 1 || len(args) != 1) {
			return usageError("--node needs one template and one --resource, since a node's keys are its own")
		}
		if job.TemplateURLs, err = templateURLs(urls); err != nil {
			return err
		}
		if job.Payload, err = p.payload(args); err != nil {
			return err
		}
		if job.Payload != nil {
			job.Payload.Limit = target.Platforms["aws"].Limit
		}
		if err := p.each(args, job.Patch); err != nil {
			return err
		}
		a.diags.Add(job.Unmatched(diag.Pos{File: p.files[0].name})...)
		return p.finish("see any warnings; for a nested stack, patch its own template and point at the copy with --template-url")
	}
	return command
}

func templateURLs(flags []string) (map[string]string, error) {
	urls := map[string]string{}
	for _, flag := range flags {
		id, url, _ := strings.Cut(flag, "=")
		switch {
		case id == "" || url == "" || strings.Contains(id, "/") || !machine.Fits(url):
			return nil, usageError(fmt.Sprintf("--template-url cannot be %q; write ID=URL, with the nested stack's logical ID", flag))
		case strings.HasPrefix(url, "s3://"):
			return nil, usageError("CloudFormation does not take s3:// URLs; write https://BUCKET.s3.REGION.amazonaws.com/KEY")
		case urls[id] != "" && urls[id] != url:
			return nil, usageError("--template-url gives " + id + " two URLs")
		}
		urls[id] = url
	}
	return urls, nil
}
