package test

import (
	"bytes"
	"encoding/json"
	"fmt"
	"maps"
	"regexp"
	"slices"
	"strings"
)

var (
	uidPattern  = regexp.MustCompile(`[0-9a-f]{8}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{4}-[0-9a-f]{12}`)
	timePattern = regexp.MustCompile(`20(2[6-9]|[3-9]\d)-\d\d-\d\dT[\d:.]+Z`)
	agePattern  = regexp.MustCompile(`^(\d+m)?\d+[sm]$`)
	// Some messages quote a whole object, or a revision.
	revisionPattern = regexp.MustCompile(`(resourceVersion\\*":\\*"|in record \(|in object meta: |current: )\d+`)
)

// normalizer takes out of an answer what differs between any two runs.
type normalizer struct {
	// revisions numbers the resourceVersions of objects as they appear, which shows whether a write made a new one.
	revisions  map[string]string
	keepFields bool
}

func (n *normalizer) json(data []byte) string {
	decoder := json.NewDecoder(bytes.NewReader(data))
	decoder.UseNumber()
	var value any
	if decoder.Decode(&value) != nil || decoder.More() {
		return fmt.Sprintf("%q", n.text(string(data)))
	}
	var out bytes.Buffer
	encoder := json.NewEncoder(&out)
	encoder.SetEscapeHTML(false)
	if err := encoder.Encode(n.value(value)); err != nil {
		return err.Error()
	}
	return strings.TrimSpace(out.String())
}

func (n *normalizer) text(text string) string {
	text = uidPattern.ReplaceAllString(text, "<uid>")
	text = revisionPattern.ReplaceAllString(text, "$1<rv>")
	return timePattern.ReplaceAllString(text, "<time>")
}

func (n *normalizer) value(value any) any {
	switch value := value.(type) {
	case string:
		return n.text(value)
	case []any:
		for i := range value {
			value[i] = n.value(value[i])
		}
	case map[string]any:
		n.object(value)
		for _, key := range slices.Sorted(maps.Keys(value)) {
			value[key] = n.value(value[key])
		}
	}
	return value
}

func (n *normalizer) object(fields map[string]any) {
	if metadata, ok := fields["metadata"].(map[string]any); ok {
		n.metadata(metadata)
	}
	if cells, ok := fields["cells"].([]any); ok {
		for i, cell := range cells {
			if text, _ := cell.(string); agePattern.MatchString(text) {
				cells[i] = "<age>"
			}
		}
	}
	delete(fields, "storageVersionHash") // it depends on the group's name
	if _, isColumn := fields["priority"]; isColumn && fields["format"] != nil {
		delete(fields, "description")
	}
	// Validation walks maps, so its faults come in any order.
	details, _ := fields["details"].(map[string]any)
	if causes, _ := details["causes"].([]any); len(causes) > 0 && fields["reason"] == "Invalid" {
		slices.SortFunc(causes, func(a, b any) int { return strings.Compare(fmt.Sprint(a), fmt.Sprint(b)) })
		details["causes"] = slices.CompactFunc(causes, func(a, b any) bool { return fmt.Sprint(a) == fmt.Sprint(b) })
		subject, _, _ := strings.Cut(fmt.Sprint(fields["message"]), " is invalid: ")
		fields["message"] = subject + " is invalid: <causes>"
	}
}

func (n *normalizer) metadata(metadata map[string]any) {
	if revision, _ := metadata["resourceVersion"].(string); revision != "" {
		if metadata["uid"] == nil || n.revisions == nil {
			metadata["resourceVersion"] = "<rv>"
		} else {
			if n.revisions[revision] == "" {
				n.revisions[revision] = fmt.Sprintf("<rv%d>", len(n.revisions)+1)
			}
			metadata["resourceVersion"] = n.revisions[revision]
		}
	}
	if token, _ := metadata["continue"].(string); token != "" {
		metadata["continue"] = "<token>"
	}
	if prefix, _ := metadata["generateName"].(string); prefix != "" && strings.HasPrefix(fmt.Sprint(metadata["name"]), prefix) {
		metadata["name"] = fmt.Sprintf("%s<%d more>", prefix, len(fmt.Sprint(metadata["name"]))-len(prefix))
	}
	if entries, _ := metadata["managedFields"].([]any); n.keepFields {
		// They are ordered by time, in seconds.
		name := func(entry any) string {
			fields, _ := entry.(map[string]any)
			return fmt.Sprint(fields["manager"], fields["operation"], fields["subresource"], fields["apiVersion"])
		}
		slices.SortFunc(entries, func(a, b any) int { return strings.Compare(name(a), name(b)) })
	} else {
		delete(metadata, "managedFields")
	}
}
