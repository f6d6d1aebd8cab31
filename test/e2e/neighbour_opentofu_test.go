//go:build neighbours

package e2e

import (
	"fmt"
	"os"
	"os/exec"
	"path/filepath"
	"regexp"
	"strings"
	"testing"
	"time"

	"github.com/stretchr/testify/assert"
	"github.com/stretchr/testify/require"

	"github.com/nodetide/nodetide/test/awssim"
	"github.com/nodetide/nodetide/test/invariant"
	"github.com/nodetide/nodetide/test/sandbox"
	"github.com/nodetide/nodetide/test/tools"
)

// groupInTofu takes the two blocks of docs/adopting.md, so that they are what is tested.
const groupInTofu = `
terraform {
  required_providers { aws = { source = %q } }
}
provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true
  %s
}
variable "image" {}
resource "aws_launch_template" "workers" {
  name          = "workers"
  image_id      = var.image
  instance_type = "m5.large"
}
resource "aws_autoscaling_group" "workers" {
  name                      = "workers"
  min_size                  = 1
  max_size                  = 2
  desired_capacity          = 2
  vpc_zone_identifier       = [%q, %q]
  wait_for_capacity_timeout = "0"
  launch_template {
    id      = aws_launch_template.workers.id
    version = aws_launch_template.workers.latest_version
  }
  %s
}
`

func TestNeighbourOpenTofu(t *testing.T) {
	const first, second = "ami-01111111111111111", "ami-02222222222222222"
	r := newRigWith(t, sandbox.Options{}, "turndown=true")
	tofu := r.tofu()
	tofu("apply", first, "-auto-approve")
	r.await("two nodes", r.NodesReady("", 2))
	r.guarded("web", 4, 3)
	source := r.cluster() + manifest("NodeGroup", "workers", "provider: autoScaling", "existing: {name: workers}", quickRollout)

	tofu("apply", second, "-auto-approve")
	watcher := r.watch(invariant.Limits{MaxUnavailable: invariant.Count(1), Morning: patience})
	r.apply(source)
	assert.Len(t, r.instances(func(i awssim.Instance) bool { return alive(i) && i.Image == second }), 2)
	assert.Len(t, r.instances(alive), 2)
	tofu("plan", second, "-detailed-exitcode")

	watcher.SetLimits(invariant.Limits{Asleep: []invariant.Interval{{From: time.Now()}}, Morning: patience, Force: true})
	r.apply(source, nightNow("nodeGroups: all"))
	assert.Empty(t, r.instances(alive))
	tofu("plan", second, "-detailed-exitcode")
	r.apply(source)
	tofu("plan", second, "-detailed-exitcode")
	assert.Empty(t, watcher.Leftovers())
}

// tofu prepares a folder that keeps one group, and returns a function that runs a command there, which must succeed.
func (r *rig) tofu() func(command, image string, args ...string) {
	program, err := tools.Path(r.ctx, tools.OpenTofu)
	require.NoError(r.t, err)
	mirror := tools.Beside(program, "plugins")
	providers, _ := filepath.Glob(filepath.Join(mirror, "*", "*", "aws"))
	require.Len(r.t, providers, 1)
	docs, err := os.ReadFile("../../docs/adopting.md")
	require.NoError(r.t, err)
	ignoring := regexp.MustCompile(`(?s)# In the provider aws:\n(.*?\n}\n)# In each aws_autoscaling_group:\n(.*?\n}\n)`).FindSubmatch(docs)
	require.NotNil(r.t, ignoring)
	folder := r.t.TempDir()
	for name, text := range map[string]string{
		"main.tf": fmt.Sprintf(groupInTofu, strings.TrimPrefix(providers[0], mirror+"/"), ignoring[1], awssim.Subnet("a"), awssim.Subnet("b"), ignoring[2]),
		"tofurc":  fmt.Sprintf("provider_installation {\n  filesystem_mirror { path = %q }\n}\n", mirror),
	} {
		require.NoError(r.t, os.WriteFile(filepath.Join(folder, name), []byte(text), 0o600))
	}
	run := func(command, image string, args ...string) {
		r.t.Helper()
		cmd := exec.CommandContext(r.ctx, program, append([]string{command, "-no-color", "-input=false"}, args...)...)
		cmd.Dir, cmd.Env = folder, append(r.Env(), "HOME="+folder, "TF_CLI_CONFIG_FILE="+filepath.Join(folder, "tofurc"), "TF_VAR_image="+image)
		out, err := cmd.CombinedOutput()
		require.NoError(r.t, err, "tofu %s\n%s", command, out)
	}
	run("init", "")
	return run
}
