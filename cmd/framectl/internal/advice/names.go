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

// A name is known by its last one to three words, joined in lower case.
var endings = map[meaning][]string{
	bookkeeping: strings.Fields(`managedfields lastappliedconfiguration selflink resourceversion apiversion schemaversion rowversion
		lockversion versionid etag hash checksum digest fingerprint md5 sha256 typename traceid spanid traceparent correlationid`),
	secret: strings.Fields(`password passwd pwd passphrase secret token apikey secretkey privatekey accesskey signingkey encryptionkey
		authorization cookie credential clientkeydata cvv dbpass`),
	secretGroup: strings.Fields(`passwords secrets credentials apikeys cookies`),
}

// notSecret are the endings that would be taken for a secret's. The shell's PWD is a folder.
var notSecret = strings.Fields(`pagetoken nexttoken continuationtoken basetoken quotetoken stoptoken eostoken pullsecrets`)

func meaningOf(written string) meaning {
	const longest = 80
	if len(written) > longest {
		return plain
	}
	name := notation.Unquote(written)
	words := wordPattern.FindAllString(name, -1)
	found := plain
	for count := 1; count <= min(3, len(words)); count++ {
		ending := strings.ToLower(strings.Join(words[len(words)-count:], ""))
		if slices.Contains(notSecret, ending) || name == "PWD" {
			return plain
		}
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
