package service

import (
	"time"

	"google.golang.org/protobuf/types/known/durationpb"
	"google.golang.org/protobuf/types/known/timestamppb"

	pb "github.com/kernelframe/kernelframe/gen/kernelframe/v1"
)

// landingTime returns vantage + measured + buffer, or nil for an empty clock.
func landingTime(clock *pb.Clock) (*timestamppb.Timestamp, error) {
	vantage, measured, buffer := clock.GetVantage(), clock.GetMeasured(), clock.GetBuffer()
	if vantage == nil && measured == nil && buffer == nil {
		return nil, nil
	}
	for i, d := range []*durationpb.Duration{measured, buffer} {
		if place := [...]string{"clock.measured", "clock.buffer"}[i]; d.GetSeconds() < 0 || d.GetNanos() < 0 {
			return nil, invalid(place, "negative duration")
		} else if d != nil && !d.IsValid() {
			return nil, invalid(place, "the duration is out of range")
		}
	}
	if !vantage.IsValid() {
		return nil, invalid("clock.vantage", "a valid time is needed")
	}
	// Seconds and nanoseconds are added apart, because time.Duration ends at 292 years.
	landsAt := timestamppb.New(time.Unix(
		vantage.GetSeconds()+measured.GetSeconds()+buffer.GetSeconds(),
		int64(vantage.GetNanos())+int64(measured.GetNanos())+int64(buffer.GetNanos())))
	if !landsAt.IsValid() {
		return nil, invalid("clock", "the frame would land after the year 9999")
	}
	return landsAt, nil
}
