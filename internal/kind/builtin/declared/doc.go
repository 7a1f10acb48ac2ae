// Package declared has the validation rules that the types of k8s.io/api declare in their +k8s: tags.
// validation-gen makes a package of them for each API version.
package declared

//go:generate ./generate.sh
