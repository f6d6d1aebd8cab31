package aws

import (
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"

	awshttp "github.com/aws/aws-sdk-go-v2/aws/transport/http"
	"github.com/aws/smithy-go"

	"github.com/nodetide/nodetide/internal/model/op"
)

const (
	targetGroupNotFound = "TargetGroupNotFound"
	notFoundInEKS       = "ResourceNotFoundException"
)

var (
	deniedCodes = []string{"AccessDenied", "AccessDeniedException", "UnauthorizedOperation"}
	// passingCodes refuse a call for now.
	passingCodes = []string{
		"Throttling", "ThrottlingException", "RequestLimitExceeded", "RequestThrottled", "TooManyRequestsException",
		"ScalingActivityInProgress", "PriorRequestNotComplete", "ResourceContention", "ExpiredToken", "ExpiredTokenException", "RequestExpired",
	}
	// outdatedMessages are the ValidationErrors which show that a group is not as we had read it.
	// Auto Scaling has no codes for them.
	outdatedMessages = []string{
		"No managed instance found", "AutoScalingGroup name not found", "desiredSize equals minSize",
		"is above max value", "is below min value", "must be between the specified min size",
	}
	// outdatedCodes show that something has appeared, gone or become busy since we read it.
	outdatedCodes = []string{
		"InvalidTarget", "AlreadyExists", "ResourceInUse", "ResourceInUseException",
		"InvalidLaunchTemplateName.AlreadyExistsException", "InvalidLaunchTemplateId.NotFound",
		"InvalidGroup.Duplicate", "InvalidGroup.NotFound", "InvalidPermission.Duplicate", "InvalidPermission.NotFound", "DependencyViolation", "InvalidSecurityGroup",
		"DuplicateLoadBalancerName", "DuplicateTargetGroupName", "DuplicateListener", "LoadBalancerNotFound", "ListenerNotFound", targetGroupNotFound,
	}
	// goneCodes, and ValidationErrors with goneMessages, say that what a call names is not there.
	goneCodes = []string{
		notFoundInEKS, "InvalidLaunchTemplateId.NotFound", "ReceiptHandleIsInvalid", "QueueDoesNotExist", "AWS.SimpleQueueService.NonExistentQueue",
	}
	goneMessages = []string{"AutoScalingGroup name not found", "No active Lifecycle Action found", "No Lifecycle Hook found", "No warm pool found"}
)

// callError is a failed call, worded for people. It leaves out the request's ID, so that one fault
// reads the same from pass to pass.
type callError struct {
	action string
	cause  error
}

func explain(action string, err error) error { return callError{action, err} }

func (e callError) Unwrap() error { return e.cause }

func (e callError) Error() string {
	refusal, refused := errors.AsType[smithy.APIError](e.cause)
	if !refused {
		cause := e.cause
		if wrapped, ok := errors.AsType[*smithy.OperationError](cause); ok {
			cause = wrapped.Err
		}
		if wrapped, ok := errors.AsType[*awshttp.ResponseError](cause); ok && !e.aboutCredentials() {
			cause = wrapped.Err
		}
		return fmt.Sprintf("calling %s: %v", e.action, cause)
	}
	message, _, _ := strings.Cut(refusal.ErrorMessage(), " Encoded authorization failure message")
	switch {
	case e.aboutCredentials():
		return fmt.Sprintf("getting credentials for %s: %s: %s", e.action, refusal.ErrorCode(), message)
	case slices.Contains(deniedCodes, refusal.ErrorCode()):
		return fmt.Sprintf("AWS denied %s; allow that action in nodetide's IAM policy (%s)", e.action, message)
	}
	return fmt.Sprintf("calling %s: %s: %s", e.action, refusal.ErrorCode(), message)
}

// aboutCredentials reports whether the call failed in another one, which the SDK made to get
// credentials. Then no permission for the action itself would help.
func (e callError) aboutCredentials() bool {
	outer, ok := errors.AsType[*smithy.OperationError](e.cause)
	if ok {
		_, ok = errors.AsType[*smithy.OperationError](outer.Err)
	}
	return ok
}

func errorCode(err error) string {
	if refusal, ok := errors.AsType[smithy.APIError](err); ok {
		return refusal.ErrorCode()
	}
	return ""
}

// isFinal reports whether AWS refused the request itself, and will go on refusing it.
func isFinal(err error) bool {
	response, answered := errors.AsType[*awshttp.ResponseError](err)
	code := errorCode(err)
	return answered && code != "" && !slices.Contains(passingCodes, code) &&
		response.HTTPStatusCode() >= http.StatusBadRequest && response.HTTPStatusCode() < http.StatusInternalServerError &&
		response.HTTPStatusCode() != http.StatusRequestTimeout && response.HTTPStatusCode() != http.StatusTooManyRequests
}

func isOutdated(err error) bool { return isOneOf(err, outdatedCodes, outdatedMessages) }

func isGone(err error) bool { return isOneOf(err, goneCodes, goneMessages) }

// isOneOf reports whether err has one of the codes, or is a ValidationError with one of the messages.
func isOneOf(err error, codes, messages []string) bool {
	refusal, ok := errors.AsType[smithy.APIError](err)
	if !ok {
		return false
	}
	return slices.Contains(codes, refusal.ErrorCode()) || refusal.ErrorCode() == "ValidationError" &&
		slices.ContainsFunc(messages, func(part string) bool { return strings.Contains(refusal.ErrorMessage(), part) })
}

// beforeWrite classifies the failure of a read that a write depends on.
func beforeWrite(err error) error {
	if isFinal(err) {
		return op.Reject(err)
	}
	return op.Defer(err)
}

// afterWrite classifies the result of a write. Without a clear refusal, it may have happened.
func afterWrite(action string, err error) error {
	if err == nil {
		return nil
	}
	err = explain(action, err)
	switch {
	case slices.Contains(passingCodes, errorCode(err)):
		return op.Defer(err)
	case isOutdated(err):
		return op.Stale("%w", err)
	case isFinal(err):
		return op.Reject(err)
	}
	return err
}

// afterDeletion is afterWrite for a write that has nothing to do if its object is gone.
func afterDeletion(action string, err error) error {
	if isGone(err) {
		return nil
	}
	return afterWrite(action, err)
}
