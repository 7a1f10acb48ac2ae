package kind

import (
	"strings"

	metavalidation "k8s.io/apimachinery/pkg/api/validation"
	"k8s.io/apimachinery/pkg/util/validation"
)

// The functions of this file are a fast path in front of the library's regular expressions. What they accept is valid.
// Whatever else goes to the library, which words the error.

// IsDNSLabel accepts a name such as my-app.
func IsDNSLabel(text string) bool {
	return len(text) <= validation.DNS1123LabelMaxLength && isWord(text, isLowerOrDigit, "-")
}

// IsDNSSubdomain accepts a name such as my-app.example.com.
func IsDNSSubdomain(text string) bool {
	for label := range strings.SplitSeq(text, ".") {
		if !IsDNSLabel(label) {
			return false
		}
	}
	return len(text) <= validation.DNS1123SubdomainMaxLength
}

// IsQualifiedName accepts the key of a label, such as example.com/My_name.
func IsQualifiedName(text string) bool {
	if prefix, name, found := strings.Cut(text, "/"); found {
		return IsDNSSubdomain(prefix) && isName(name)
	}
	return isName(text)
}

// AreLabels accepts the keys and the values of labels.
func AreLabels(labels map[string]string) bool {
	for key, value := range labels {
		if !IsQualifiedName(key) || (value != "" && !isName(value)) {
			return false
		}
	}
	return true
}

// AreAnnotations accepts the keys and the size of annotations.
func AreAnnotations(annotations map[string]string) bool {
	size := 0
	for key, value := range annotations {
		if !IsQualifiedName(key) {
			return false
		}
		size += len(key) + len(value)
	}
	return size <= metavalidation.TotalAnnotationSizeLimitB
}

func isName(text string) bool {
	return len(text) <= validation.LabelValueMaxLength && isWord(text, isLetterOrDigit, "-_.")
}

// isWord wants at least one character, and allows the marks only between others.
func isWord(text string, fits func(byte) bool, marks string) bool {
	for i := range len(text) {
		if !fits(text[i]) && (i == 0 || i == len(text)-1 || strings.IndexByte(marks, text[i]) < 0) {
			return false
		}
	}
	return text != ""
}

func isLowerOrDigit(c byte) bool { return ('a' <= c && c <= 'z') || ('0' <= c && c <= '9') }

func isLetterOrDigit(c byte) bool { return isLowerOrDigit(c) || ('A' <= c && c <= 'Z') }
