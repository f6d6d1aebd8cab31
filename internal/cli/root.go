// Package cli is the command line: flags and wiring.
package cli

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"log/slog"
	"os"
	"os/signal"
	"strings"
	"syscall"

	"github.com/go-logr/logr"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"k8s.io/klog/v2"

	"github.com/nodetide/nodetide/internal/host"
	"github.com/nodetide/nodetide/internal/kube"
	"github.com/nodetide/nodetide/internal/printable"
)

// The exit statuses besides 0.
const (
	exitError   = 1
	exitChanges = 2
	exitBlocked = 3
	exitTimeout = 4
)

// app holds the streams, and the flags that every command has.
type app struct {
	stdin          io.Reader
	stdout, stderr io.Writer
	output         choice
	kubeconfig     string
	context        string
	// managementKubeconfig is empty where Cluster API runs in the cluster itself.
	managementKubeconfig string
	// printed is set once a JSON document has gone to stdout.
	printed bool
	// log is set by the daemon.
	log *slog.Logger
	// allowedKinds, massDelete, playbooks and scripts are the operator's to grant, and never Git's.
	allowedKinds    []string
	massDelete      bool
	playbooks       bool
	scripts         bool
	singleEndpoint  bool
	adviceNamespace string
	hostLogin       host.Credentials
	gates           gateFlags
}

// Main runs the command line and returns its exit status.
func Main() int {
	// Whatever client-go has to say reaches us as errors; its own log would only repeat them.
	klog.SetLogger(logr.Discard())
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// A second signal ends the process at once.
	context.AfterFunc(ctx, stop)

	a := &app{stdin: os.Stdin, stdout: os.Stdout, stderr: os.Stderr, output: choice{value: "text", among: []string{"text", formatJSON}}}
	root := a.root()
	root.SetContext(ctx)
	command, err := root.ExecuteC()
	if err == nil {
		return 0
	}
	return a.fail(ctx, command, err)
}

func (a *app) root() *cobra.Command {
	root := &cobra.Command{
		Use:   "nodetide",
		Short: "Run the node layer of a Kubernetes cluster from Git",
		Long: "nodetide runs the node layer of a Kubernetes cluster from a Git repository.\n\n" +
			"SOURCE is a folder, a file or a Git URL, and defaults to the current folder.\n" +
			"A flag such as --git-token-file can also be given as NODETIDE_GIT_TOKEN_FILE,\nexcept --yes and the safety overrides.",
		SilenceUsage:  true,
		SilenceErrors: true,
		Version:       describeBuild().String(),
		PersistentPreRunE: func(cmd *cobra.Command, _ []string) error {
			err := readEnvironment(cmd.Flags())
			a.borrowGitLogin(cmd.Flags())
			return err
		},
	}
	root.SetFlagErrorFunc(func(cmd *cobra.Command, err error) error {
		return fmt.Errorf("%w; see `%s --help`", err, cmd.CommandPath())
	})
	flags := root.PersistentFlags()
	flags.VarP(&a.output, "output", "o", "the format of results: text or json")
	flags.StringVar(&a.kubeconfig, "kubeconfig", "", "the kubeconfig file")
	flags.StringVar(&a.context, "context", "", "the kubeconfig context")

	flags.StringVar(&a.managementKubeconfig, "management-kubeconfig", "", "the kubeconfig `file` of Cluster API's management cluster (default: the cluster itself)")
	section := func(title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: title, Title: title + ":"})
		for _, command := range commands {
			command.GroupID = title
			root.AddCommand(command)
		}
	}
	cobra.EnableCommandSorting = false
	section("Adopt", a.initCommand(), a.importCommand())
	section("Offline", a.validate(), a.render(), a.schedule())
	section("Reconcile", a.plan(), a.apply(), a.run(), a.inventory())
	section("Observe", a.status(), a.nodes(), a.groups(), a.why(), a.wait())
	section("Across clusters", a.fleet(), a.promote())
	section("Intervene", a.pause(), a.resume(), a.wake(), a.sleep(), a.retire(), a.reboot(), a.roll(), a.abort(), a.uninstall())
	root.AddCommand(a.version())
	return root
}

// deliberate marks a flag that must be typed: a variable left in a shell must not consent to anything.
const deliberate = "deliberate"

func consentFlag(flags *pflag.FlagSet, value *bool, name, usage string) {
	flags.BoolVar(value, name, false, usage)
	flags.Lookup(name).Annotations = map[string][]string{deliberate: nil}
}

// grantFlags adds the flags by which the operator widens what a source may do.
func (a *app) grantFlags(flags *pflag.FlagSet) {
	flags.StringSliceVar(&a.allowedKinds, "allow-kind", nil, "a `Kind.group` that rollouts may create; may be repeated")
	flags.Lookup("allow-kind").Annotations = map[string][]string{deliberate: nil}
	consentFlag(flags, &a.massDelete, "allow-mass-delete", "let the source delete most of the groups that nodetide owns, or half of their machines")
	consentFlag(flags, &a.singleEndpoint, "allow-endpoint-on-node", "let the API endpoint move to one control node when its LoadBalancer is removed")
	flags.StringVar(&a.adviceNamespace, "spot-advice-namespace", kube.Namespace, "the namespace whose Events may recommend spot instances")
	consentFlag(flags, &a.scripts, "allow-scripts", "let a Maintenance or an upgrade run the source's scripts, and so any command, as root on the machines")
	consentFlag(flags, &a.playbooks, "allow-playbooks", "let the source run Ansible playbooks, and so any command")
	a.gates.register(flags)
}

func readEnvironment(flags *pflag.FlagSet) (err error) {
	flags.VisitAll(func(flag *pflag.Flag) {
		name := "NODETIDE_" + strings.ToUpper(strings.ReplaceAll(flag.Name, "-", "_"))
		_, typedOnly := flag.Annotations[deliberate]
		if value := os.Getenv(name); value != "" && !flag.Changed && !typedOnly && flag.Name != "help" && flag.Name != "version" {
			if setErr := flags.Set(flag.Name, value); setErr != nil {
				err = errors.Join(err, fmt.Errorf("reading %s: %w", name, setErr))
			}
		}
	})
	return err
}

const formatJSON = "json"

func (a *app) json() bool { return a.output.value == formatJSON }

func (a *app) printJSON(document any) error {
	a.printed = true
	encoder := json.NewEncoder(a.stdout)
	encoder.SetIndent("", "  ")
	encoder.SetEscapeHTML(false)
	return encoder.Encode(document)
}

// say prints the result of a command that has only a sentence to give.
func (a *app) say(format string, args ...any) error {
	message := fmt.Sprintf(format, args...)
	if a.json() {
		return a.printJSON(struct {
			Message string `json:"message"`
		}{message})
	}
	_, err := fmt.Fprintln(a.stdout, printable.Line(message))
	return err
}
