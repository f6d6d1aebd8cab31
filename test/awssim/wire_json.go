package awssim

import (
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"net/url"
	"reflect"
	"strings"
	"time"

	"github.com/aws/smithy-go"
)

// awsJSON is JSON 1.0 or 1.1: a header names the operation, and members keep their names.
type awsJSON struct{ version string }

func (awsJSON) decode(r *http.Request) (string, func(reflect.Value) error, error) {
	_, operation, _ := strings.Cut(r.Header.Get("X-Amz-Target"), ".")
	return operation, func(input reflect.Value) error { return readJSON(r, input) }, nil
}

func (p awsJSON) reply(w http.ResponseWriter, _ string, output reflect.Value) {
	sendJSON(w, http.StatusOK, "application/x-amz-json-"+p.version, jsonValue(output, strings.Clone))
}

func (p awsJSON) refuse(w http.ResponseWriter, err smithy.APIError) {
	kind := err.ErrorCode()
	if kind == noQueueCode {
		w.Header().Set("X-Amzn-Query-Error", kind+";Sender")
		kind = "com.amazonaws.sqs#QueueDoesNotExist"
	}
	sendJSON(w, statusOf(err), "application/x-amz-json-"+p.version, map[string]string{"__type": kind, "message": err.ErrorMessage()})
}

// restJSON is REST JSON, given as the route of each operation. A name in braces is an input field.
type restJSON map[string]string

var eksRoutes = map[string]string{
	"DescribeCluster":         "GET /clusters/{Name}",
	"ListNodegroups":          "GET /clusters/{ClusterName}/node-groups",
	"DescribeNodegroup":       "GET /clusters/{ClusterName}/node-groups/{NodegroupName}",
	"CreateNodegroup":         "POST /clusters/{ClusterName}/node-groups",
	"DeleteNodegroup":         "DELETE /clusters/{ClusterName}/node-groups/{NodegroupName}",
	"UpdateNodegroupConfig":   "POST /clusters/{ClusterName}/node-groups/{NodegroupName}/update-config",
	"UpdateNodegroupVersion":  "POST /clusters/{ClusterName}/node-groups/{NodegroupName}/update-version",
	"UpdateClusterVersion":    "POST /clusters/{Name}/updates",
	"DescribeClusterVersions": "GET /cluster-versions",
	"ListAddons":              "GET /clusters/{ClusterName}/addons",
	"DescribeAddon":           "GET /clusters/{ClusterName}/addons/{AddonName}",
	"UpdateAddon":             "POST /clusters/{ClusterName}/addons/{AddonName}/update",
	"DescribeAddonVersions":   "GET /addons/supported-versions",
	"ListInsights":            "POST /clusters/{ClusterName}/insights",
	"DescribeInsight":         "GET /clusters/{ClusterName}/insights/{Id}",
	"ListUpdates":             "GET /clusters/{Name}/updates",
	"DescribeUpdate":          "GET /clusters/{Name}/updates/{UpdateId}",
	"CreateAccessEntry":       "POST /clusters/{ClusterName}/access-entries",
	"ListAccessEntries":       "GET /clusters/{ClusterName}/access-entries",
	"DescribeAccessEntry":     "GET /clusters/{ClusterName}/access-entries/{PrincipalArn}",
	"DeleteAccessEntry":       "DELETE /clusters/{ClusterName}/access-entries/{PrincipalArn}",
	"TagResource":             "POST /tags/{ResourceArn}",
	"UntagResource":           "DELETE /tags/{ResourceArn}",
}

func (routes restJSON) decode(r *http.Request) (string, func(reflect.Value) error, error) {
	for operation, route := range routes {
		fields, ok := matchRoute(route, r.Method+" "+r.URL.EscapedPath())
		if !ok {
			continue
		}
		maps.Copy(fields, r.URL.Query())
		return operation, func(input reflect.Value) error {
			return errors.Join(readJSON(r, input), setFields(input, fields))
		}, nil
	}
	return "", nil, notSimulated(r.Method + " " + r.URL.Path)
}

func matchRoute(route, request string) (url.Values, bool) {
	want, got := strings.Split(route, "/"), strings.Split(request, "/")
	if len(want) != len(got) {
		return nil, false
	}
	fields := url.Values{}
	for n, part := range want {
		if strings.HasPrefix(part, "{") {
			value, _ := url.PathUnescape(got[n]) // net/url escaped it
			fields.Set(strings.Trim(part, "{}"), value)
		} else if part != got[n] {
			return nil, false
		}
	}
	return fields, true
}

func setFields(input reflect.Value, fields url.Values) error {
	for name, texts := range fields {
		field := input.FieldByNameFunc(func(candidate string) bool { return strings.EqualFold(candidate, name) })
		if !field.CanSet() {
			return notSimulated("the parameter " + name)
		}
		if field.Type() == reflect.TypeOf(texts) {
			field.Set(reflect.ValueOf(texts))
		} else if err := setScalar(field, texts[0]); err != nil {
			return err
		}
	}
	return nil
}

func (restJSON) reply(w http.ResponseWriter, _ string, output reflect.Value) {
	sendJSON(w, http.StatusOK, "application/json", jsonValue(output, lowerFirst))
}

func (restJSON) refuse(w http.ResponseWriter, err smithy.APIError) {
	w.Header().Set("X-Amzn-Errortype", err.ErrorCode())
	sendJSON(w, statusOf(err), "application/json", map[string]string{"message": err.ErrorMessage()})
}

// readJSON serves both protocols, since encoding/json matches names in any case.
func readJSON(r *http.Request, input reflect.Value) error {
	decoder := json.NewDecoder(r.Body)
	decoder.DisallowUnknownFields()
	if err := decoder.Decode(input.Addr().Interface()); !errors.Is(err, io.EOF) {
		return err
	}
	return nil
}

func jsonValue(v reflect.Value, rename func(string) string) any {
	v = reflect.Indirect(v)
	switch {
	case v.Type() == timeType:
		t, _ := reflect.TypeAssert[time.Time](v)
		return float64(t.UnixMilli()) / 1000
	case v.Kind() == reflect.Struct:
		object := map[string]any{}
		for field, value := range v.Fields() {
			if onTheWire(field, value) {
				object[rename(field.Name)] = jsonValue(value, rename)
			}
		}
		return object
	case v.Kind() == reflect.Map:
		object := map[string]any{}
		for key, value := range v.Seq2() {
			object[key.String()] = jsonValue(value, rename)
		}
		return object
	case v.Kind() == reflect.Slice && v.Type().Elem().Kind() != reflect.Uint8:
		list := make([]any, v.Len())
		for n := range list {
			list[n] = jsonValue(v.Index(n), rename)
		}
		return list
	}
	return v.Interface()
}

func sendJSON(w http.ResponseWriter, status int, contentType string, value any) {
	body, err := json.Marshal(value)
	if err != nil {
		panic(err)
	}
	send(w, status, contentType, body)
}
