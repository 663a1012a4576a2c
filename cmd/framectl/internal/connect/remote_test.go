package connect

import "testing"

func TestATokenLeavesTheMachineOnlyEncryptedOrByChoice(t *testing.T) {
	t.Setenv(TokenVariable, "token")
	for remote, allowed := range map[Remote]bool{
		{Addr: "127.0.0.1:1"}:                          true,
		{Addr: "example.test:1"}:                       false,
		{Addr: "example.test:1", TLS: true}:            true,
		{Addr: "example.test:1", PlaintextToken: true}: true,
	} {
		if _, err := remote.dialOptions(); (err == nil) != allowed {
			t.Errorf("%+v: %v", remote, err)
		}
	}
}
