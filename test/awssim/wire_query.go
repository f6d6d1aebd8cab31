package awssim

import (
	"bytes"
	"encoding/xml"
	"fmt"
	"maps"
	"net/http"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/aws/smithy-go"
)

// awsQuery is the query protocol, or EC2's variant: form-encoded requests and XML replies.
type awsQuery struct {
	ec2 bool
	// namedItems names the items of a list in a reply after their type, as REST XML does.
	namedItems bool
}

// EC2 names a list in the singular in requests, and with Set after that in replies. These are the
// exceptions, by field or by type and field.
var (
	ec2RequestNames = map[string]string{
		"Versions":           "LaunchTemplateVersion",
		"Groups":             "SecurityGroupId",
		"Ipv6Addresses":      "Ipv6Addresses",
		"PrivateIpAddresses": "PrivateIpAddresses",
		"IpPermissions":      "IpPermissions",
		"IpRanges":           "IpRanges",
		"Ipv6Ranges":         "Ipv6Ranges",
		"UserIdGroupPairs":   "Groups",
		"Resources":          "ResourceId",

		"CreateSecurityGroupInput.Description":     "GroupDescription",
		"ModifyLaunchTemplateInput.DefaultVersion": "SetDefaultVersion",
	}
	ec2ReplyNames = map[string]string{
		"Images":               "imagesSet",
		"Instances":            "instancesSet",
		"TerminatingInstances": "instancesSet",
		"LaunchTemplates":      "launchTemplates",
		"Ipv6Addresses":        "ipv6AddressesSet",
		"PrivateIpAddresses":   "privateIpAddressesSet",
		"Instance.State":       "instanceState",
		"Image.State":          "imageState",
		"Image.OwnerId":        "imageOwnerId",
		"IpPermissions":        "ipPermissions",
		"IpRanges":             "ipRanges",
		"Ipv6Ranges":           "ipv6Ranges",
		"UserIdGroupPairs":     "groups",

		"Instance.SecurityGroups":                     "groupSet",
		"DescribeSecurityGroupsOutput.SecurityGroups": "securityGroupInfo",
	}
	// ec2ItemNames holds the lists of strings whose items are not called item.
	ec2ItemNames = map[string]string{"groupSet": "groupId"}
)

func exception(names map[string]string, owner reflect.Type, field string) (string, bool) {
	if name, ok := names[owner.Name()+"."+field]; ok {
		return name, true
	}
	name, ok := names[field]
	return name, ok
}

func (q awsQuery) requestName(owner reflect.Type, field reflect.StructField) string {
	if !q.ec2 {
		return field.Name
	}
	if name, ok := exception(ec2RequestNames, owner, field.Name); ok {
		return name
	}
	if field.Type.Kind() == reflect.Slice {
		return strings.TrimSuffix(field.Name, "s")
	}
	return field.Name
}

func (q awsQuery) replyName(owner reflect.Type, field reflect.StructField) string {
	if !q.ec2 {
		return field.Name
	}
	if name, ok := exception(ec2ReplyNames, owner, field.Name); ok {
		return name
	}
	if field.Type.Kind() == reflect.Slice {
		return lowerFirst(strings.TrimSuffix(field.Name, "s")) + "Set"
	}
	return lowerFirst(field.Name)
}

func (q awsQuery) itemName(list string, item reflect.Type) string {
	if q.namedItems {
		return item.Name()
	}
	if !q.ec2 {
		return "member"
	}
	if name, ok := ec2ItemNames[list]; ok && item.Kind() == reflect.String {
		return name
	}
	return "item"
}

// formNode is a form's dotted keys as a tree.
type formNode struct {
	text     string
	children map[string]*formNode
}

func (n *formNode) child(name string) *formNode {
	if n.children == nil {
		n.children = map[string]*formNode{}
	}
	if n.children[name] == nil {
		n.children[name] = &formNode{}
	}
	return n.children[name]
}

func (q awsQuery) decode(r *http.Request) (string, func(reflect.Value) error, error) {
	if err := r.ParseForm(); err != nil {
		return "", nil, err
	}
	root := &formNode{}
	for key := range r.Form {
		if key == "Action" || key == "Version" {
			continue
		}
		node := root
		for part := range strings.SplitSeq(key, ".") {
			node = node.child(part)
		}
		node.text = r.Form.Get(key)
	}
	return r.Form.Get("Action"), func(input reflect.Value) error { return q.fill(input, root) }, nil
}

func (q awsQuery) fill(v reflect.Value, node *formNode) error {
	switch {
	case v.Kind() == reflect.Pointer:
		v.Set(reflect.New(v.Type().Elem()))
		return q.fill(v.Elem(), node)
	case v.Kind() == reflect.Slice:
		return q.fillList(v, node)
	case v.Kind() == reflect.Struct && v.Type() != timeType:
		return q.fillStruct(v, node)
	}
	return setScalar(v, node.text)
}

func (q awsQuery) fillList(v reflect.Value, node *formNode) error {
	if !q.ec2 {
		node = node.child("member")
	}
	v.Set(reflect.MakeSlice(v.Type(), len(node.children), len(node.children)))
	for n := range v.Len() {
		item, ok := node.children[strconv.Itoa(n+1)]
		if !ok {
			return fmt.Errorf("a list lacks item %d", n+1)
		}
		if err := q.fill(v.Index(n), item); err != nil {
			return err
		}
	}
	return nil
}

func (q awsQuery) fillStruct(v reflect.Value, node *formNode) error {
	unused := maps.Clone(node.children)
	for field, value := range v.Fields() {
		name := q.requestName(v.Type(), field)
		if child, ok := unused[name]; ok && field.IsExported() {
			delete(unused, name)
			if err := q.fill(value, child); err != nil {
				return fmt.Errorf("%s: %w", name, err)
			}
		}
	}
	if len(unused) > 0 {
		return refuse("UnknownParameter", "The parameter %s is not recognized", slices.Min(slices.Collect(maps.Keys(unused))))
	}
	return nil
}

func (q awsQuery) reply(w http.ResponseWriter, operation string, output reflect.Value) {
	var b bytes.Buffer
	fmt.Fprintf(&b, "<%sResponse>", operation)
	if q.ec2 {
		fmt.Fprintf(&b, "<requestId>%s</requestId>", requestID)
		q.writeContent(&b, "", output)
	} else {
		q.writeElement(&b, operation+"Result", output)
		fmt.Fprintf(&b, "<ResponseMetadata><RequestId>%s</RequestId></ResponseMetadata>", requestID)
	}
	fmt.Fprintf(&b, "</%sResponse>", operation)
	send(w, http.StatusOK, "text/xml", b.Bytes())
}

func (q awsQuery) writeElement(b *bytes.Buffer, name string, v reflect.Value) {
	fmt.Fprintf(b, "<%s>", name)
	q.writeContent(b, name, reflect.Indirect(v))
	fmt.Fprintf(b, "</%s>", name)
}

func (q awsQuery) writeContent(b *bytes.Buffer, name string, v reflect.Value) {
	switch {
	case v.Type() == timeType:
		t, _ := reflect.TypeAssert[time.Time](v)
		b.WriteString(t.UTC().Format("2006-01-02T15:04:05.000Z"))
	case v.Kind() == reflect.Struct:
		for field, value := range v.Fields() {
			if onTheWire(field, value) {
				q.writeElement(b, q.replyName(v.Type(), field), value)
			}
		}
	case v.Kind() == reflect.Slice:
		for n := range v.Len() {
			q.writeElement(b, q.itemName(name, v.Type().Elem()), v.Index(n))
		}
	default:
		b.WriteString(escapeXML(fmt.Sprint(v.Interface())))
	}
}

func (q awsQuery) refuse(w http.ResponseWriter, err smithy.APIError) {
	format := "<ErrorResponse><Error><Code>%s</Code><Message>%s</Message></Error><RequestId>%s</RequestId></ErrorResponse>"
	if q.ec2 {
		format = "<Response><Errors><Error><Code>%s</Code><Message>%s</Message></Error></Errors><RequestID>%s</RequestID></Response>"
	}
	send(w, statusOf(err), "text/xml", fmt.Appendf(nil, format, err.ErrorCode(), escapeXML(err.ErrorMessage()), requestID))
}

func escapeXML(text string) string {
	var b strings.Builder
	_ = xml.EscapeText(&b, []byte(text)) // a Builder cannot fail
	return b.String()
}
