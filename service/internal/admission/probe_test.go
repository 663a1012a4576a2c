package admission

import "testing"

func TestMovedStreamMethodsAreFoundAtStartUp(t *testing.T) {
	if err := CheckGRPC(); err != nil {
		t.Error(err)
	}
	if streamsImplement[interface{ MovedElsewhere() }]() == nil {
		t.Error("a method that grpc-go lacks is not missed")
	}
}
