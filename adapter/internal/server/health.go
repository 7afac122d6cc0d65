package server

import (
	"cmp"
	"context"
	"errors"
	"io"
	"log"
	"sync"
	"time"

	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"google.golang.org/grpc"
	"google.golang.org/grpc/codes"
	healthpb "google.golang.org/grpc/health/grpc_health_v1"
	"google.golang.org/grpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	// probeInterval bounds how many backends strangers can make PostgreSQL start.
	probeInterval = time.Second
	probeTimeout  = 3 * time.Second
	// largestHealthRequest is ample for a service's name, and all that a stranger may send.
	largestHealthRequest = 1 << 10
)

type servingStatus = healthpb.HealthCheckResponse_ServingStatus

// health is gRPC's standard health service. It needs no login.
type health struct {
	server *Server

	mu       sync.Mutex
	probedAt time.Time
	latest   servingStatus
}

// service registers each method as a stream, so that a request's size can be checked before it is read.
func (h *health) service() *grpc.ServiceDesc {
	return &grpc.ServiceDesc{
		ServiceName: healthpb.Health_ServiceDesc.ServiceName,
		Streams: []grpc.StreamDesc{
			{StreamName: "Check", Handler: h.check, ServerStreams: true},
			{StreamName: "List", Handler: h.list, ServerStreams: true},
			{StreamName: "Watch", Handler: h.watch, ServerStreams: true},
		},
	}
}

func (h *health) check(_ any, stream grpc.ServerStream) error {
	var request healthpb.HealthCheckRequest
	if err := receiveSmall(stream, &request); err != nil {
		return err
	}
	found := h.statusOf(stream.Context(), request.Service)
	if found == healthpb.HealthCheckResponse_SERVICE_UNKNOWN {
		return status.Errorf(
			codes.NotFound,
			"unknown service: ask for %q, or for none",
			flightpb.FlightService_ServiceDesc.ServiceName,
		)
	}
	return stream.SendMsg(&healthpb.HealthCheckResponse{Status: found})
}

func (h *health) list(_ any, stream grpc.ServerStream) error {
	if err := receiveSmall(stream, new(healthpb.HealthListRequest)); err != nil {
		return err
	}
	found := &healthpb.HealthCheckResponse{Status: h.statusOf(stream.Context(), "")}
	return stream.SendMsg(&healthpb.HealthListResponse{
		Statuses: map[string]*healthpb.HealthCheckResponse{"": found, flightpb.FlightService_ServiceDesc.ServiceName: found},
	})
}

func (h *health) watch(_ any, stream grpc.ServerStream) error {
	var request healthpb.HealthCheckRequest
	if err := receiveSmall(stream, &request); err != nil {
		return err
	}
	for sent := healthpb.HealthCheckResponse_UNKNOWN; ; {
		if found := h.statusOf(stream.Context(), request.Service); found != sent {
			if err := stream.SendMsg(&healthpb.HealthCheckResponse{Status: found}); err != nil {
				return err
			}
			sent = found
		}
		select {
		case <-stream.Context().Done():
			return toStatus(stream.Context().Err())
		case <-h.server.stopping:
			_ = stream.SendMsg(&healthpb.HealthCheckResponse{Status: healthpb.HealthCheckResponse_NOT_SERVING})
			return toStatus(errStopping)
		case <-time.After(probeInterval / 2):
		}
	}
}

// receiveSmall reads to the stream's end, so that nothing can pile up behind the request.
func receiveSmall(stream grpc.ServerStream, request proto.Message) error {
	defer connectionOf(stream.Context()).gate.hold()()
	length, err := incoming{stream}.NextLength()
	if err != nil {
		return err
	}
	if length > largestHealthRequest {
		return status.Errorf(codes.ResourceExhausted, "a health request may have %d bytes", largestHealthRequest)
	}
	if err := (incoming{stream}).Receive(length, request); err != nil {
		return err
	}
	if _, err := (incoming{stream}).NextLength(); !errors.Is(err, io.EOF) {
		return cmp.Or(err, status.Error(codes.InvalidArgument, "a health call takes one request"))
	}
	return nil
}

func (h *health) statusOf(ctx context.Context, service string) servingStatus {
	// A load balancer keeps its connection, and never logs in.
	connectionOf(ctx).loginDeadline.Reset(h.server.config.Load().AuthenticationTimeout.Duration())
	if service != "" && service != flightpb.FlightService_ServiceDesc.ServiceName {
		return healthpb.HealthCheckResponse_SERVICE_UNKNOWN
	}
	h.mu.Lock()
	defer h.mu.Unlock()
	if time.Since(h.probedAt) >= probeInterval {
		h.latest, h.probedAt = h.probe(), time.Now()
	}
	return h.latest
}

// probe is for all who ask, and so outlives the caller that set it off.
func (h *health) probe() servingStatus {
	ctx, cancel := context.WithTimeout(context.Background(), probeTimeout)
	defer cancel()
	err := h.server.target.Load().Probe(ctx)
	if err == nil {
		return healthpb.HealthCheckResponse_SERVING
	}
	if h.latest != healthpb.HealthCheckResponse_NOT_SERVING {
		log.Printf("the health service reports NOT_SERVING: %v", err)
	}
	return healthpb.HealthCheckResponse_NOT_SERVING
}
