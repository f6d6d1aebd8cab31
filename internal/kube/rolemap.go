package kube

import (
	"context"
	"errors"
	"fmt"
	"io"
	"slices"
	"strings"

	"go.yaml.in/yaml/v3"
	corev1 "k8s.io/api/core/v1"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"

	"github.com/nodetide/nodetide/internal/model/aws/awsop"
	"github.com/nodetide/nodetide/internal/model/op"
)

const (
	roleMapName = "aws-auth"
	roleMapKey  = "mapRoles"
)

type roleMap struct {
	roles []string
	err   error
}

type roleLine struct {
	Role     string   `yaml:"rolearn"`
	Username string   `yaml:"username"`
	Groups   []string `yaml:"groups"`
}

// parseRoles keeps the lines as YAML nodes, so that other people's keep their comments and fields.
func parseRoles(text string) (list *yaml.Node, roles []string, err error) {
	var document yaml.Node
	err = yaml.Unmarshal([]byte(text), &document)
	if err == nil && len(document.Content) == 0 {
		return &yaml.Node{Kind: yaml.SequenceNode}, nil, nil
	}
	var lines []roleLine
	if err == nil {
		list, err = document.Content[0], document.Decode(&lines)
	}
	if err == nil && (list.Kind != yaml.SequenceNode || len(lines) != len(list.Content)) {
		err = errors.New("it is not a list of roles")
	}
	if err != nil {
		return nil, nil, fmt.Errorf("reading %s of ConfigMap %s/%s: %w", roleMapKey, Namespace, roleMapName, err)
	}
	if document.HeadComment != "" {
		list.HeadComment = document.HeadComment
	}
	for _, line := range lines {
		roles = append(roles, line.Role)
	}
	return list, roles, nil
}

func (c *Cluster) watchRoleMap(ctx context.Context, w *watcher, into map[string]roleMap) error {
	put, drop := keyed(c.facts, into)
	return start(ctx, w, feed[*corev1.ConfigMap, roleMap]{
		resource: "configmaps", client: c.api.CoreV1().RESTClient(), example: &corev1.ConfigMap{},
		namespace: Namespace, fields: "metadata.name=" + roleMapName, put: put, drop: drop,
		trim: func(m *corev1.ConfigMap) roleMap {
			_, roles, err := parseRoles(m.Data[roleMapKey])
			return roleMap{roles, err}
		},
	})
}

func (c *Cluster) mapRole(ctx context.Context, o awsop.MapRole) error {
	maps := c.api.CoreV1().ConfigMaps(Namespace)
	stored, err := maps.Get(ctx, roleMapName, metav1.GetOptions{})
	if gone(err) {
		stored = &corev1.ConfigMap{ObjectMeta: metav1.ObjectMeta{Name: roleMapName}}
	} else if err != nil {
		return unwritten(err)
	}
	text, err := editRoles(stored.Data[roleMapKey], o)
	if err != nil {
		return op.Reject(err)
	} else if text == stored.Data[roleMapKey] {
		return nil
	}
	stored.Data = op.MapEdit{roleMapKey: &text}.Apply(stored.Data)
	if stored.ResourceVersion == "" {
		_, err = maps.Create(ctx, stored, metav1.CreateOptions{FieldManager: fieldManager})
	} else {
		_, err = maps.Update(ctx, stored, metav1.UpdateOptions{FieldManager: fieldManager})
	}
	return classify(err)
}

func editRoles(text string, o awsop.MapRole) (string, error) {
	list, roles, err := parseRoles(text)
	at := slices.Index(roles, o.Role)
	switch {
	case err != nil, o.Present == (at >= 0):
		return text, err
	case hasSecondDocument(text):
		return "", fmt.Errorf("%s of %s holds more than one YAML document, and an edit would keep only the first; join them", roleMapKey, roleMapName)
	case o.Present:
		line := &yaml.Node{}
		err = line.Encode(roleLine{o.Role, "system:node:{{EC2PrivateDNSName}}", []string{"system:bootstrappers", "system:nodes"}})
		list.Content, list.Style = append(list.Content, line), 0
	case hasAnchor(list.Content[at]) && hasAlias(list):
		return "", fmt.Errorf("its entry in %s has a YAML anchor, which others may refer to; remove the entry by hand", roleMapName)
	default:
		list.Content = slices.Delete(list.Content, at, at+1)
	}
	edited, marshalErr := yaml.Marshal(list)
	return string(edited), errors.Join(err, marshalErr)
}

func hasSecondDocument(text string) bool {
	documents := yaml.NewDecoder(strings.NewReader(text))
	return documents.Decode(&yaml.Node{}) == nil && !errors.Is(documents.Decode(&yaml.Node{}), io.EOF)
}

func hasAnchor(node *yaml.Node) bool {
	return node.Anchor != "" || slices.ContainsFunc(node.Content, hasAnchor)
}
