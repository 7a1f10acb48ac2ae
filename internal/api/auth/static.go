package auth

import (
	"crypto/sha256"
	"encoding/csv"
	"errors"
	"fmt"
	"io"
	"os"
	"strings"

	"golang.org/x/text/encoding/unicode"
	"golang.org/x/text/transform"
	"k8s.io/apiserver/pkg/authentication/user"
)

// StaticTokens are the users of a token file. They are kept by hash, so that the time of a lookup tells nothing of a token.
type StaticTokens map[[sha256.Size]byte]user.Info

// ReadStaticTokens reads lines of the form token,user,uid,"group,group". An error never shows a token.
func ReadStaticTokens(path string) (StaticTokens, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, fmt.Errorf("cannot read the token file: %w", err)
	}
	defer func() { _ = file.Close() }()
	lines := csv.NewReader(transform.NewReader(file, unicode.BOMOverride(transform.Nop)))
	lines.FieldsPerRecord, lines.TrimLeadingSpace, lines.Comment = -1, true, '#'
	tokens := StaticTokens{}
	for {
		fields, err := lines.Read()
		if errors.Is(err, io.EOF) {
			return tokens, nil
		}
		if err != nil {
			return nil, fmt.Errorf("token file %s: %w", path, err)
		}
		if err := tokens.add(fields); err != nil {
			line, _ := lines.FieldPos(0)
			return nil, fmt.Errorf("token file %s, line %d: %w", path, line, err)
		}
	}
}

func (t StaticTokens) add(fields []string) error {
	for i := range fields {
		fields[i] = strings.TrimSpace(fields[i])
	}
	hash := sha256.Sum256([]byte(fields[0]))
	switch {
	case strings.Join(fields, "") == "":
		return nil
	case len(fields) < 3 || fields[0] == "" || fields[1] == "":
		return errors.New(`want token,user,uid and then, if there are any, "group,group"`)
	case len(fields) > 4 && strings.Join(fields[4:], "") != "":
		return errors.New("put the groups in one pair of double quotes")
	case t[hash] != nil:
		return errors.New("an earlier line has the same token")
	}
	var groups []string
	for group := range strings.SplitSeq(strings.Join(fields[3:], ""), ",") {
		group = strings.TrimSpace(group)
		if group != "" {
			groups = append(groups, group)
		}
	}
	t[hash] = &user.DefaultInfo{Name: fields[1], UID: fields[2], Groups: withStanding(fields[1], groups)}
	return nil
}
