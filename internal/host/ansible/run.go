package ansible

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/spec"
)

const (
	program = "ansible-playbook"

	// The parts of a run's folder. The repository is not the working directory, so its ansible.cfg is not read.
	repositoryFolder = "repository"
	inventoryFile    = "inventory.yaml"
	variablesFile    = "variables.yaml"
	sshConfigFile    = "ssh_config"
)

// Runner runs playbooks with the ansible-playbook on PATH.
type Runner struct {
	// KeyFile and KnownHostsFile are for SSH. Where they are empty, ssh's own defaults apply.
	KeyFile, KnownHostsFile string
	// Keep stores the end of a failed run's output, which may hold secrets, and says how to read it.
	Keep func(ctx context.Context, output []byte) (how string, err error)
}

// Run runs a playbook once, in a temporary folder. Its error quotes none of the output.
func (r Runner) Run(ctx context.Context, o op.RunPlaybook) (err error) {
	path, err := exec.LookPath(program)
	if err != nil {
		return fmt.Errorf("%s is not on PATH; install ansible-core where nodetide runs", program)
	}
	folder, err := os.MkdirTemp("", "nodetide-playbook-")
	if err == nil {
		defer os.RemoveAll(folder)
		err = r.prepare(folder, o)
	}
	if err != nil {
		return fmt.Errorf("its files could not be laid out: %w", err)
	}
	limited, cancel := context.WithTimeout(ctx, o.Playbook.Timeout.Std())
	defer cancel()
	output := &tail{}
	cmd, release, err := tiedCommand(limited, path, arguments(o.Playbook))
	if err != nil {
		return fmt.Errorf("%s could not be started: %w", program, err)
	}
	defer release()
	cmd.Dir, cmd.Env, cmd.Stdout, cmd.Stderr = folder, environment(os.Environ(), folder), output, output
	err = cmd.Run()
	switch {
	case err == nil, errors.Is(err, exec.ErrWaitDelay):
		return nil
	case limited.Err() != nil && ctx.Err() == nil:
		err = fmt.Errorf("%s was stopped at its timeout of %s", program, o.Playbook.Timeout)
	default:
		err = fmt.Errorf("%s ended with %w", program, err)
	}
	how, keepErr := r.Keep(ctx, output.kept)
	if keepErr != nil {
		return fmt.Errorf("%w, and its output is lost: %w", err, keepErr)
	}
	return fmt.Errorf("%w; %s", err, how)
}

func arguments(playbook spec.Playbook) []string {
	args := []string{"--inventory", inventoryFile, "--extra-vars", "@" + variablesFile, "--forks", strconv.Itoa(playbook.Forks)}
	if playbook.Limit != "" {
		args = append(args, "--limit", playbook.Limit)
	}
	return append(args, filepath.Join(repositoryFolder, playbook.Path))
}

func (r Runner) prepare(folder string, o op.RunPlaybook) error {
	root, err := os.OpenRoot(folder)
	if err != nil {
		return err
	}
	defer root.Close()
	for _, file := range o.Files {
		// The modes are those of a checkout, since a task may copy them. The run's folder is private.
		name, mode := filepath.Join(repositoryFolder, file.Path), os.FileMode(0o644)
		if file.Executable {
			mode = 0o755
		}
		if err := errors.Join(root.MkdirAll(filepath.Dir(name), 0o755), root.WriteFile(name, file.Content, mode)); err != nil {
			return err
		}
	}
	extra := map[string]text{}
	for name, value := range o.Playbook.ExtraVars {
		extra[name] = text(value)
	}
	extra["nodetide_balancer"] = text(o.Balancer)
	variables, variablesErr := yaml.Marshal(extra)
	inventory, inventoryErr := yaml.Marshal(NewInventory(o.Inventory))
	sshConfig, sshErr := r.sshConfig()
	return errors.Join(variablesErr, inventoryErr, sshErr,
		root.WriteFile(variablesFile, variables, 0o600), root.WriteFile(inventoryFile, inventory, 0o600), root.WriteFile(sshConfigFile, []byte(sshConfig), 0o600))
}

// sshConfig is a file because ssh passes that on to its connection to a jump host, and no other option.
func (r Runner) sshConfig() (string, error) {
	config := "StrictHostKeyChecking yes\nBatchMode yes\nUpdateHostKeys no\n"
	for option, file := range map[string]string{"IdentityFile": r.KeyFile, "UserKnownHostsFile": r.KnownHostsFile} {
		if file == "" {
			continue
		}
		file, err := filepath.Abs(file)
		if err != nil {
			return "", err
		}
		config += option + ` "` + strings.NewReplacer("%", "%%", `"`, `\"`, `\`, `\\`).Replace(file) + "\"\n"
	}
	return config, nil
}

// environment passes on only what is listed, so that no token or cloud credential goes along.
func environment(own []string, folder string) []string {
	passed := []string{"PATH=", "HOME=", "USER=", "LOGNAME=", "TMPDIR=", "TZ=", "LANG=", "LC_", "SSH_AUTH_SOCK=", "ANSIBLE_"}
	// Of two settings of one variable, the later counts.
	variables := []string{"LANG=C.UTF-8"}
	roles := filepath.Join(folder, repositoryFolder, spec.RolesFolder)
	for _, variable := range own {
		if slices.ContainsFunc(passed, func(prefix string) bool { return strings.HasPrefix(variable, prefix) }) {
			variables = append(variables, variable)
		}
		if more, ok := strings.CutPrefix(variable, "ANSIBLE_ROLES_PATH="); ok {
			roles += string(os.PathListSeparator) + more
		}
	}
	return append(variables,
		"ANSIBLE_ROLES_PATH="+roles, "ANSIBLE_NOCOLOR=1", "ANSIBLE_FORCE_COLOR=0", "ANSIBLE_INVENTORY_UNPARSED_FAILED=1",
		"ANSIBLE_HOST_KEY_CHECKING=1", "ANSIBLE_SSH_HOST_KEY_CHECKING=1", `ANSIBLE_SSH_ARGS=-F "`+filepath.Join(folder, sshConfigFile)+`"`,
		// Nor do the SDKs find ours in their usual places.
		"AWS_SHARED_CREDENTIALS_FILE="+os.DevNull, "AWS_CONFIG_FILE="+os.DevNull, "AWS_EC2_METADATA_DISABLED=true", "KUBECONFIG="+os.DevNull,
	)
}
