package cli

import (
	"github.com/spf13/cobra"

	"github.com/nodetide/nodetide/internal/host/ansible"
	"github.com/nodetide/nodetide/internal/model/state"
	"github.com/nodetide/nodetide/reconcile"
)

func (a *app) inventory() *cobra.Command {
	var flags sourceFlags
	command := sourceCommand("inventory", "Print an Ansible inventory of the balancers and node groups", &flags, func(cmd *cobra.Command, args []string) error {
		ctx := cmd.Context()
		_, source, err := a.load(ctx, &flags, args)
		if err != nil {
			return err
		}
		s, err := a.open(ctx, state.OneShot)
		if err != nil {
			return err
		}
		machines, err := reconcile.New(s.config).Inventory(ctx, source)
		if err != nil {
			return err
		}
		inventory := ansible.NewInventory(machines)
		if a.json() {
			return a.printJSON(inventory)
		}
		return inventory.WriteYAML(a.stdout)
	})
	command.Example = "  nodetide inventory clusters/dev > hosts.yaml && ansible -i hosts.yaml workers -m ping"
	return command
}
