package advice

import (
	"regexp"
	"slices"
	"strings"

	"github.com/kernelframe/kernelframe/internal/notation"
)

// meaning is what a field's name suggests.
type meaning uint8

const (
	plain       meaning = iota
	bookkeeping         // a store's or a protocol's own
	secret
	secretGroup // all that is beneath it is secret
)

var wordPattern = regexp.MustCompile(`[A-Z]+[a-z0-9]*|[a-z0-9]+`)

// A name is known by its last one to three words, joined in lower case. The plain endings would be taken for a secret's.
var endings = map[meaning][]string{
	plain: strings.Fields(`pagetoken nexttoken continuationtoken basetoken quotetoken stoptoken eostoken pullsecrets`),
	bookkeeping: strings.Fields(`managedfields lastappliedconfiguration selflink resourceversion apiversion schemaversion rowversion
		lockversion versionid etag hash checksum digest fingerprint md5 sha256 typename traceid spanid traceparent correlationid`),
	secret: strings.Fields(`password passwd pwd passphrase secret token apikey secretkey privatekey accesskey signingkey encryptionkey
		authorization cookie credential clientkeydata cvv dbpass`),
	secretGroup: strings.Fields(`passwords secrets credentials apikeys cookies`),
}

func meaningOf(written string) meaning {
	const longest = 80
	name := notation.Unquote(written)
	if len(written) > longest || name == "PWD" { // the shell's is a folder
		return plain
	}
	words, found := wordPattern.FindAllString(name, -1), plain
	for count := 1; count <= min(3, len(words)); count++ { // the longest ending decides
		ending := strings.ToLower(strings.Join(words[len(words)-count:], ""))
		for m, known := range endings {
			if slices.Contains(known, ending) {
				found = m
			}
		}
	}
	if found == bookkeeping && strings.Contains(strings.ToLower(name), "password") {
		return secret
	}
	return found
}
