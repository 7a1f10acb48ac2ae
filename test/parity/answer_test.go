package parity

import (
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"time"

	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	utilnet "k8s.io/apimachinery/pkg/util/net"
)

// answer is what is compared of a response.
type answer struct {
	Code int
	// Causes has the distinct fields and reasons of a refusal, and Messages its wording.
	Causes, Messages []string
	Warnings         []string
	// Body is that of a success, with whatever a server chooses for itself masked.
	Body string
}

var (
	uids = regexp.MustCompile(`[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}`)
	ages = regexp.MustCompile(`\b\d+[smhdy](\d+[smhd])?\b`)
)

func answerOf(r request, response *http.Response, body []byte) answer {
	a := answer{Code: response.StatusCode}
	warnings, _ := utilnet.ParseWarningHeaders(response.Header.Values("Warning"))
	for _, warning := range warnings {
		a.Warnings = append(a.Warnings, warning.Text)
	}
	slices.Sort(a.Warnings)
	switch {
	case a.Code >= 300:
		a.readRefusal(body)
	case r.Table:
		a.Body = tableOf(body)
	default:
		a.Body = encode(mask(decode(body), "", r.Body))
	}
	return a
}

func (a *answer) readRefusal(body []byte) {
	var status metav1.Status
	if json.Unmarshal(body, &status) != nil || status.Details == nil || len(status.Details.Causes) == 0 {
		a.Causes, a.Messages = []string{string(status.Reason)}, []string{status.Message}
		return
	}
	for _, cause := range status.Details.Causes {
		a.Causes = append(a.Causes, cause.Field+" "+strings.TrimPrefix(string(cause.Type), "FieldValue"))
		a.Messages = append(a.Messages, cause.Field+": "+cause.Message)
	}
	slices.Sort(a.Causes)
	slices.Sort(a.Messages)
	a.Causes = slices.Compact(a.Causes)
}

// tableOf returns each column's definition, without its description, with its cell.
func tableOf(body []byte) string {
	var table metav1.Table
	if err := json.Unmarshal(body, &table); err != nil || len(table.Rows) != 1 {
		return string(body)
	}
	var columns []any
	for i, column := range table.ColumnDefinitions {
		cell := "no cell"
		if i < len(table.Rows[0].Cells) {
			cell = ages.ReplaceAllString(encode(mask(table.Rows[0].Cells[i], "", "")), "<age>")
		}
		columns = append(columns, fmt.Sprintf("%s %s %s %d %s", column.Name, column.Type, column.Format, column.Priority, cell))
	}
	return encode(object{"columns": columns})
}

// mask replaces what a server chooses by chance or by the clock. It makes no difference between null, [] and no field.
func mask(value any, name, sent string) any {
	switch value := value.(type) {
	case object:
		for key, member := range value {
			value[key] = mask(member, key, sent)
		}
		maps.DeleteFunc(value, func(_ string, member any) bool { return member == nil })
		return value
	case []any:
		if len(value) == 0 {
			return nil
		}
		for i, item := range value {
			value[i] = mask(item, name, sent)
		}
		if name == "managedFields" { // they are in order of time
			slices.SortFunc(value, func(a, b any) int { return strings.Compare(encode(a), encode(b)) })
		}
		return value
	}
	switch name {
	case "resourceVersion", "token":
		return "<" + name + ">"
	case "clusterIP", "clusterIPs", "nodePort", "healthCheckNodePort":
		if !strings.Contains(sent, encode(value)) {
			return "<allocated>"
		}
	}
	text, isText := value.(string)
	if !isText {
		return value
	}
	if at, err := time.Parse(time.RFC3339, text); err == nil && time.Since(at).Abs() < 48*time.Hour {
		return "<now>"
	}
	return uids.ReplaceAllString(text, "<uid>")
}

// differences lists how Coracle's answer differs from kube-apiserver's, other than in its code and its wording.
func differences(got, want answer) []string {
	found := slices.Concat(compareSets("cause", got.Causes, want.Causes), compareSets("warning", got.Warnings, want.Warnings))
	if got.Code == want.Code && got.Body != want.Body {
		found = append(found, compareJSON("", decode([]byte(got.Body)), decode([]byte(want.Body)))...)
	}
	return found
}

func compareSets(of string, got, want []string) (found []string) {
	for _, each := range want {
		if !slices.Contains(got, each) {
			found = append(found, "lacks "+of+" "+each)
		}
	}
	for _, each := range got {
		if !slices.Contains(want, each) {
			found = append(found, "extra "+of+" "+each)
		}
	}
	return found
}

func compareJSON(path string, got, want any) (found []string) {
	if encode(got) == encode(want) {
		return nil
	}
	gotObject, _ := got.(object)
	wantObject, _ := want.(object)
	gotList, _ := got.([]any)
	wantList, _ := want.([]any)
	switch {
	case gotObject != nil && wantObject != nil:
		both := maps.Clone(gotObject)
		maps.Copy(both, wantObject)
		for _, name := range slices.Sorted(maps.Keys(both)) {
			found = append(found, compareJSON(path+"."+name, gotObject[name], wantObject[name])...)
		}
	case gotList != nil && len(gotList) == len(wantList):
		for i := range gotList {
			found = append(found, compareJSON(fmt.Sprintf("%s[%d]", path, i), gotList[i], wantList[i])...)
		}
	default:
		found = []string{fmt.Sprintf("body %s is %.400s, not %.800s", path, encode(got), encode(want))}
	}
	return found
}
