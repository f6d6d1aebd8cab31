package kube

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"strconv"

	"go.yaml.in/yaml/v3"
	"k8s.io/apimachinery/pkg/util/version"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/state"
)

const (
	kubeletConfigName, kubeletConfigKey = "kubelet-config", "kubelet"
	updateKey, reportKey, leaseKey      = "nodeStatusUpdateFrequency", "nodeStatusReportFrequency", "nodeLeaseDurationSeconds"
)

// extraArg returns the value that counts, from v1beta3's map or v1beta4's list.
func extraArg(args *yaml.Node, name string) string {
	value := field(args, name).Value
	for _, arg := range args.Content {
		if field(arg, "name").Value == name {
			value = field(arg, "value").Value
		}
	}
	return value
}

func (c *clusterConfiguration) tuning() state.Tuning {
	return state.Tuning{
		Grace:           extraArg(&c.ControllerManager.ExtraArgs, op.GraceFlag),
		NotReadySeconds: extraArg(&c.APIServer.ExtraArgs, op.NotReadyFlag), UnreachableSeconds: extraArg(&c.APIServer.ExtraArgs, op.UnreachableFlag),
	}
}

func (c *clusterConfiguration) minorVersion() int {
	parsed, err := version.ParseGeneric(c.Version)
	if err != nil {
		return 0
	}
	return int(parsed.Minor())
}

func parseKubeletTuning(text string) (state.KubeletTuning, error) {
	var fields map[string]yaml.Node
	err := yaml.Unmarshal([]byte(text), &fields)
	return state.KubeletTuning{UpdateFrequency: fields[updateKey].Value, ReportFrequency: fields[reportKey].Value, LeaseSeconds: fields[leaseKey].Value}, err
}

func (c *Cluster) setExtraArgs(ctx context.Context, o op.SetExtraArgs) error {
	section, known := map[op.Component]string{op.APIServer: "apiServer", op.ControllerManager: "controllerManager"}[o.Component]
	if !known {
		return op.Reject(fmt.Errorf("kubeadm-config has no flags for %s", o.Component))
	}
	return c.editClusterConfiguration(ctx, func(root *yaml.Node) {
		kind, set := yaml.SequenceNode, setListedArg
		if field(root, "apiVersion").Value == "kubeadm.k8s.io/v1beta3" {
			kind, set = yaml.MappingNode, setMappedArg
		}
		component := ensureField(root, section, yaml.MappingNode)
		args := ensureField(component, "extraArgs", kind)
		for _, flag := range o.Flags {
			set(args, flag)
		}
		if len(args.Content) == 0 {
			removeField(component, "extraArgs")
		}
	})
}

func setMappedArg(args *yaml.Node, flag op.Flag) {
	if flag.Value == "" {
		removeField(args, flag.Name)
	} else {
		setField(args, flag.Name, flag.Value)
	}
}

func setListedArg(args *yaml.Node, flag op.Flag) {
	named := func(arg *yaml.Node) bool { return field(arg, "name").Value == flag.Name }
	if flag.Value == "" {
		args.Content = slices.DeleteFunc(args.Content, named)
		return
	}
	if !slices.ContainsFunc(args.Content, named) {
		args.Content = append(args.Content, &yaml.Node{Kind: yaml.MappingNode, Content: []*yaml.Node{textNode("name"), textNode(flag.Name)}})
	}
	for _, arg := range args.Content {
		if named(arg) {
			setField(arg, "value", flag.Value)
		}
	}
}

func (c *Cluster) setKubeletConfig(ctx context.Context, to state.KubeletTuning) error {
	return c.editConfigMap(ctx, Namespace, kubeletConfigName, func(data map[string]string) (err error) {
		data[kubeletConfigKey], err = editDocument(data[kubeletConfigKey], func(root *yaml.Node) error {
			setMappedArg(root, op.Flag{Name: updateKey, Value: to.UpdateFrequency})
			setMappedArg(root, op.Flag{Name: reportKey, Value: to.ReportFrequency})
			setMappedArg(root, op.Flag{Name: leaseKey, Value: to.LeaseSeconds})
			if to.LeaseSeconds == "" {
				return nil
			}
			if _, err := strconv.Atoi(to.LeaseSeconds); err != nil {
				return errors.New(leaseKey + " must be a number")
			}
			lease := field(root, leaseKey)
			lease.Tag, lease.Style = "!!int", 0
			return nil
		})
		return err
	})
}
