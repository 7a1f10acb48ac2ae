package custom

import "time"

// isCanonicalMetadata reports whether metadata is just what a round trip through ObjectMeta would make of it, so that
// it can be spared that.
func isCanonicalMetadata(metadata any) bool {
	return allMembers(metadata, func(name string, value any) bool {
		switch name {
		case "name", "generateName", "namespace", "uid", "resourceVersion":
			return isText(value)
		case "generation":
			number, _ := value.(int64)
			return number != 0
		case "creationTimestamp":
			return isTime(value)
		case "labels", "annotations":
			return allMembers(value, func(_ string, value any) bool { return is[string](value) })
		case "finalizers":
			return allItems(value, is[string])
		case "ownerReferences":
			return allItems(value, isOwner)
		case "managedFields":
			return allItems(value, isManager)
		}
		return false
	})
}

func isOwner(owner any) bool {
	required := 0
	return allMembers(owner, func(name string, value any) bool {
		if name == "apiVersion" || name == "kind" || name == "name" || name == "uid" {
			required++
			return is[string](value)
		}
		return (name == "controller" || name == "blockOwnerDeletion") && is[bool](value)
	}) && required == 4
}

func isManager(entry any) bool {
	return allMembers(entry, func(name string, value any) bool {
		switch name {
		case "manager", "operation", "apiVersion", "fieldsType", "subresource":
			return isText(value)
		case "time":
			return isTime(value)
		}
		return name == "fieldsV1" && isFieldSet("", value)
	})
}

func isFieldSet(_ string, value any) bool {
	members, isMap := value.(map[string]any)
	return isMap && members != nil && (len(members) == 0 || allMembers(value, isFieldSet))
}

func is[T any](value any) bool {
	_, fits := value.(T)
	return fits
}

func isText(value any) bool { return is[string](value) && value != "" }

func isTime(value any) bool {
	text, _ := value.(string)
	parsed, err := time.Parse(time.RFC3339, text)
	return err == nil && len(text) == len("2006-01-02T15:04:05Z") && text[10] == 'T' && text[13] == ':' &&
		!parsed.IsZero()
}

// allMembers, like allItems, is false if there are none, as ObjectMeta leaves out what is empty.
func allMembers(object any, fits func(name string, value any) bool) bool {
	members, _ := object.(map[string]any)
	for name, value := range members {
		if !fits(name, value) {
			return false
		}
	}
	return len(members) > 0
}

func allItems(list any, fits func(any) bool) bool {
	items, _ := list.([]any)
	for _, item := range items {
		if !fits(item) {
			return false
		}
	}
	return len(items) > 0
}
