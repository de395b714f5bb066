package cli

import (
	"github.com/spf13/cobra"

	"github.com/kindling-tls/kindling/internal/userdata"
)

func (a *app) userdataCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "userdata FILE",
		Short: "Add trust to existing user data",
		Long: `Insert a block that installs the CAs and exports the variables ahead of the first
command of a script, cloud-config, MIME document or Ignition config, which may be
gzipped or base64. Without --ca or --spec, the block only sets the variables.`,
		Example: "  kindling userdata boot.sh --ca corp-root.pem -o boot.patched.sh\n  kindling userdata boot.sh --remove --in-place",
		Args:    takes("FILE"),
	}
	p := a.patchFlags(command)
	command.RunE = func(_ *cobra.Command, args []string) error {
		payload, err := p.payload(args)
		if err != nil {
			return err
		}
		if err := p.each(args, func(name string, data []byte) userdata.Report { return userdata.Patch(name, data, payload) }); err != nil {
			return err
		}
		return p.finish("do what the warning says")
	}
	return command
}
