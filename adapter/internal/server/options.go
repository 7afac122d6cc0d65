package server

import (
	"context"
	"errors"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/apache/arrow-go/v18/arrow/flight"
	flightpb "github.com/apache/arrow-go/v18/arrow/flight/gen/flight"
	"github.com/jackc/pgx/v5"
	"google.golang.org/grpc/codes"

	"flightbench/adapter/internal/session"
	"flightbench/adapter/internal/sqlstate"
)

func (*sqlService) SetSessionOptions(
	ctx context.Context,
	request *flight.SetSessionOptionsRequest,
) (*flight.SetSessionOptionsResult, error) {
	options := request.GetSessionOptions()
	names := slices.Sorted(maps.Keys(options))
	// The catalog goes first, since the others may name things in it.
	if index := slices.Index(names, session.CatalogOption); index > 0 {
		names[0], names[index] = names[index], names[0]
	}
	result := &flight.SetSessionOptionsResult{Errors: map[string]*flight.SetSessionOptionsResultError{}}
	for _, name := range names {
		err := callerOf(ctx).SetOption(ctx, name, optionText(options[name]))
		switch state := sqlstate.Of(err); {
		case err == nil:
		case state == "" || codeOf(state) == codes.Unavailable || errors.Is(err, session.ErrEarlierFailure):
			return nil, err
		default:
			result.Errors[name] = refusalOf(state)
		}
	}
	return result, nil
}

func refusalOf(state sqlstate.Code) *flight.SetSessionOptionsResultError {
	refusal := &flight.SetSessionOptionsResultError{Value: flight.SetSessionOptionsResultErrorError}
	if state == sqlstate.UndefinedObject || state == sqlstate.InvalidName {
		refusal.Value = flight.SetSessionOptionsResultErrorInvalidName
	} else if code := codeOf(state); code == codes.InvalidArgument || code == codes.NotFound {
		refusal.Value = flight.SetSessionOptionsResultErrorInvalidValue
	}
	return refusal
}

// optionText is the value as set_config takes it, or nil to reset the option.
func optionText(option *flight.SessionOptionValue) *string {
	switch value := option.GetOptionValue().(type) {
	case *flightpb.SessionOptionValue_StringValue:
		return &value.StringValue
	case *flightpb.SessionOptionValue_BoolValue:
		return new(strconv.FormatBool(value.BoolValue))
	case *flightpb.SessionOptionValue_Int64Value:
		return new(strconv.FormatInt(value.Int64Value, 10))
	case *flightpb.SessionOptionValue_DoubleValue:
		return new(strconv.FormatFloat(value.DoubleValue, 'g', -1, 64))
	case *flightpb.SessionOptionValue_StringListValue_:
		var items []string
		for _, item := range value.StringListValue.GetValues() {
			items = append(items, pgx.Identifier{item}.Sanitize())
		}
		return new(strings.Join(items, ", "))
	default:
		return nil
	}
}

func (*sqlService) GetSessionOptions(
	ctx context.Context,
	_ *flight.GetSessionOptionsRequest,
) (*flight.GetSessionOptionsResult, error) {
	options, err := callerOf(ctx).Options(ctx)
	if err != nil {
		return nil, err
	}
	result := &flight.GetSessionOptionsResult{SessionOptions: map[string]*flight.SessionOptionValue{}}
	for _, option := range options {
		value := &flightpb.SessionOptionValue_StringValue{StringValue: option.Value}
		result.SessionOptions[option.Name] = &flight.SessionOptionValue{OptionValue: value}
	}
	return result, nil
}

func (*sqlService) CloseSession(
	ctx context.Context,
	_ *flight.CloseSessionRequest,
) (*flight.CloseSessionResult, error) {
	return &flight.CloseSessionResult{Status: flight.CloseSessionResultClosed}, callerOf(ctx).Close(ctx)
}
