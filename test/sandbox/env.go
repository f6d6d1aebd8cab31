package sandbox

import (
	"bytes"
	"context"
	"fmt"
	"os"
	"os/exec"
	"slices"
	"strings"

	"github.com/nodetide/nodetide/test/tools"
)

// Env lists, as NAME=value, the variables that point nodetide, kubectl and the aws CLI at the sandbox.
func (s *Sandbox) Env() []string {
	return append([]string{
		"KUBECONFIG=" + s.Kubeconfig,
		"KUBECACHEDIR=" + s.path("kube-cache"),
		"NODETIDE_CACHE_DIR=" + s.path("nodetide-cache"),
		"AWS_ENDPOINT_URL=" + s.AWSEndpoint,
		// The SDK assumes roles through a client that ignores the general endpoint.
		"AWS_ENDPOINT_URL_STS=" + s.AWSEndpoint,
		"AWS_REGION=" + s.AWS.Region(),
		"AWS_DEFAULT_REGION=" + s.AWS.Region(),
		"AWS_ACCESS_KEY_ID=sandbox",
		"AWS_SECRET_ACCESS_KEY=sandbox",
		"AWS_EC2_METADATA_DISABLED=true",
		"AWS_CONFIG_FILE=" + s.path(awsConfigFile),
		"AWS_SHARED_CREDENTIALS_FILE=" + s.path(awsCredentialsFile),
	}, s.gkeEnv()...)
}

// Environ is a whole environment for a child process: CleanEnviron, then Env. Daemons in it leave port 8080 alone.
func (s *Sandbox) Environ() []string {
	return slices.Concat(CleanEnviron(), s.Env(), []string{"NODETIDE_PAGE_ADDRESS=off"})
}

// CleanEnviron is this process's environment less whatever could steer a child to a real cluster or account.
func CleanEnviron() []string {
	return slices.DeleteFunc(os.Environ(), func(variable string) bool {
		return slices.ContainsFunc([]string{"AWS_", "GOOGLE_", "CLOUDSDK_", "NODETIDE_", "KUBECONFIG=", "KUBERNETES_"}, func(prefix string) bool {
			return strings.HasPrefix(variable, prefix)
		})
	})
}

// Kubectl runs kubectl as the administrator and returns its standard output. An error carries its standard error.
func (s *Sandbox) Kubectl(args ...string) (string, error) {
	ctx, cancel := context.WithTimeout(context.Background(), defaultWaitLimit)
	defer cancel()
	var stderr bytes.Buffer
	cmd := exec.CommandContext(ctx, s.programs[tools.Kubectl], args...)
	cmd.Env, cmd.Stderr = s.Environ(), &stderr
	stdout, err := cmd.Output()
	if err != nil {
		err = fmt.Errorf("running kubectl %s: %w: %s", strings.Join(args, " "), err, bytes.TrimSpace(stderr.Bytes()))
	}
	return string(stdout), err
}
