// Package ansible is the adapter for Ansible: it writes inventories and runs playbooks.
package ansible

import (
	"encoding/json"
	"errors"
	"io"
	"strings"

	"go.yaml.in/yaml/v3"

	"github.com/nodetide/nodetide/internal/model/world"
)

// text is a string that Ansible must take as it is. Every template begins with a brace.
type text string

func (t text) templated() bool { return strings.Contains(string(t), "{") }

func (t text) MarshalYAML() (any, error) {
	if t.templated() {
		return &yaml.Node{Kind: yaml.ScalarNode, Tag: "!unsafe", Style: yaml.DoubleQuotedStyle, Value: string(t)}, nil
	}
	return string(t), nil
}

func (t text) MarshalJSON() ([]byte, error) {
	if t.templated() {
		return json.Marshal(map[string]string{"__ansible_unsafe": string(t)})
	}
	return json.Marshal(string(t))
}

// Inventory is a document for Ansible's yaml inventory plugin, which reads JSON too.
type Inventory struct {
	All struct {
		Vars     variables        `json:"vars" yaml:"vars"`
		Children map[string]group `json:"children" yaml:"children"`
	} `json:"all" yaml:"all"`
}

type variables struct {
	User      text                `json:"ansible_user" yaml:"ansible_user"`
	Port      int                 `json:"ansible_port" yaml:"ansible_port"`
	Become    bool                `json:"ansible_become,omitempty" yaml:"ansible_become,omitempty"`
	SSHArgs   text                `json:"ansible_ssh_common_args,omitempty" yaml:"ansible_ssh_common_args,omitempty"`
	Cluster   text                `json:"nodetide_cluster" yaml:"nodetide_cluster"`
	Endpoint  text                `json:"nodetide_api_endpoint,omitempty" yaml:"nodetide_api_endpoint,omitempty"`
	Balancers map[string]balancer `json:"nodetide_balancers" yaml:"nodetide_balancers"`
}

type group struct {
	Hosts    map[string]host  `json:"hosts,omitempty" yaml:"hosts,omitempty"`
	Children map[string]group `json:"children,omitempty" yaml:"children,omitempty"`
}

type host struct {
	Address  text `json:"ansible_host" yaml:"ansible_host"`
	Instance text `json:"nodetide_instance,omitempty" yaml:"nodetide_instance,omitempty"`
}

type balancer struct {
	Provider text            `json:"provider" yaml:"provider"`
	Address  text            `json:"address" yaml:"address"`
	Group    text            `json:"group" yaml:"group"`
	Roles    map[string]role `json:"roles" yaml:"roles"`
}

type role struct {
	Protocol   text   `json:"protocol" yaml:"protocol"`
	Port       int    `json:"port" yaml:"port"`
	TargetPort int    `json:"target_port" yaml:"target_port"`
	APIServer  bool   `json:"api_server" yaml:"api_server"`
	Targets    []text `json:"targets" yaml:"targets"`
}

// NewInventory puts the machines in Ansible's terms.
func NewInventory(from world.Inventory) Inventory {
	var inventory Inventory
	vars := &inventory.All.Vars
	*vars = variables{
		User: text(from.Access.User), Port: from.Access.Port, Become: from.Access.Sudo,
		Cluster: text(from.Cluster), Endpoint: text(from.Endpoint.String()), Balancers: map[string]balancer{},
	}
	if jump := from.Access.JumpHost; jump != "" {
		if !strings.Contains(jump, "@") {
			jump = from.Access.User + "@" + jump
		}
		vars.SSHArgs = text("-o ProxyJump=" + jump)
	}
	names := newNames(from)
	nodeGroups, balancers := map[string]group{}, map[string]group{}
	for _, g := range from.Groups {
		nodeGroups[names.nodeGroups[g.Name]] = names.group(g)
	}
	for _, lb := range from.Balancers {
		name := names.balancers[lb.Name]
		balancers[name] = names.group(lb.HostGroup)
		vars.Balancers[lb.Name] = balancer{Provider: text(lb.Provider), Address: text(lb.Address), Group: text(name), Roles: rolesOf(lb)}
	}
	inventory.All.Children = map[string]group{nodeGroupsName: {Children: nodeGroups}, balancersName: {Children: balancers}}
	return inventory
}

func rolesOf(lb world.InventoryBalancer) map[string]role {
	roles := map[string]role{}
	for _, r := range lb.Roles {
		targets := []text{}
		for _, target := range r.Targets {
			targets = append(targets, text(target))
		}
		roles[r.Name] = role{Protocol: text(r.Protocol), Port: r.Port, TargetPort: r.TargetPort, APIServer: r.APIServer, Targets: targets}
	}
	return roles
}

// WriteYAML prints the inventory.
func (i Inventory) WriteYAML(out io.Writer) error {
	encoder := yaml.NewEncoder(out)
	encoder.SetIndent(2)
	return errors.Join(encoder.Encode(i), encoder.Close())
}
