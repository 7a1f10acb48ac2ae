package toolkit

import (
	"encoding/json"
	"strings"
	"testing"
)

// command runs coracle crd, and wants it to succeed or to fail.
func (b *bed) command(succeeds bool, stdin, args string) string {
	b.Helper()
	output, err := b.run(stdin, must(shared.binary())(b), strings.Fields("crd "+b.expand(args))...)
	if (err == nil) != succeeds {
		b.Fatalf("crd %s: %v\n%s", args, err, output)
	}
	return output
}

func TestCommands(t *testing.T) {
	onEachServer(t, func(b *bed) {
		first, narrow := boatsCRD(version("v1", true, seats)), boatsCRD(version("v1", true, ""))
		b.want("check", b.command(true, first, "check -"), "boats.GROUP would be created\n")
		b.want("install", b.command(true, first+"\n---\n"+boat("a", ""), "install -"), "Warning: only CRDs are read; left out 1 other object\nboats.GROUP created\n")
		b.want("again", b.command(true, first, "install -"), "boats.GROUP unchanged\n")
		b.apply(boat("a", "seats: 1"), boat("b", ""))
		b.want("a refusal", b.command(false, narrow, "install -"), `boats.GROUP refused
  unsafe: change the objects first, or force it
  v1 spec.seats: field removed
  NS/a in v1 loses spec.seats
coracle: 1 of 1 CRD did not succeed
`)
		var outcomes []struct {
			Action  string
			Impacts []struct{ Name string }
		}
		b.check(json.NewDecoder(strings.NewReader(b.command(false, narrow, "check - -o json"))).Decode(&outcomes))
		b.want("as JSON", outcomes, "[{refused [{a}]}]")
		b.wantText(b.command(false, strings.Replace(first, "bNS", "B_", 1), "check -"), "standard input:2", "spec.names.shortNames[0]")

		b.command(true, boatsCRD(version("v1", false, seats), version("v2", true, seats)), "install -")
		b.want("list", strings.Fields(b.command(true, "", "list boats.GROUP")), "[NAME KIND SCOPE SERVED STORAGE STORED STATE boats.GROUP Boat Namespaced v1,v2 v2 v1,v2 Established]")
		b.want("migrate", b.command(true, "", "migrate boats.GROUP"), "boats.GROUP migrated\n  2 objects in v2, none in v1\n")

		for _, reply := range []string{"", "\n", "n\n", "yet\n"} {
			b.wantText(b.command(false, reply, "remove boats.GROUP"), "This deletes boats.GROUP and its 2 objects.\nGo on? [y/N]", "nothing was deleted")
		}
		b.wantText(b.command(false, "", "remove --yes boats.GROUP absent.GROUP"), `"absent.GROUP" not found`)
		b.want("it is still there", must(b.factory.Count(b.ctx, "boats."+b.group))(b), "2")
		b.wantText(b.command(true, "Y\r\n", "remove boats.GROUP"), "boats.GROUP removed\n")
		b.wantText(b.command(false, "", "list boats.GROUP"), "not found")

		const old = "{apiVersion: extensions/v1beta1, kind: ThirdPartyResource, metadata: {name: cron-tab.GROUP}, versions: [{name: v1}]}"
		for _, format := range []string{"", "-o json"} {
			converted := b.command(true, old, "convert - "+format)
			b.wantText(converted, "apiextensions.k8s.io/v1", "CronTab")
			b.wantText(b.command(true, converted, "install -"), "crontabs.GROUP")
		}
		b.wantText(b.command(true, "", "remove -y crontabs.GROUP"), "its 0 objects", "removed")
	})
}
