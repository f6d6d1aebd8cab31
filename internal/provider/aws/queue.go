package aws

import (
	"context"
	"slices"
	"strings"

	sdk "github.com/aws/aws-sdk-go-v2/aws"
	"github.com/aws/aws-sdk-go-v2/service/sqs"
	sqstypes "github.com/aws/aws-sdk-go-v2/service/sqs/types"

	"github.com/nodetide/nodetide/internal/model/op"
	"github.com/nodetide/nodetide/internal/model/world"
)

const (
	pollSeconds        = 20
	maxMessagesPerPoll = 10
	// hiddenSeconds is short enough for a restarted daemon to hear a two-minute warning again in time.
	hiddenSeconds = 30
)

// inbox is what has come from the interruption queue.
type inbox struct {
	// queue is the last name that was looked up, and url what it led to.
	queue, url string
	held       []heldNotice
	problem    string
}

type heldNotice struct {
	world.Notice
	url, receipt string
}

func (i *inbox) index(id string) int {
	return slices.IndexFunc(i.held, func(h heldNotice) bool { return h.ID == id })
}

func (i *inbox) notices() []world.Notice {
	var notices []world.Notice
	for _, h := range i.held {
		notices = append(notices, h.Notice)
	}
	return notices
}

// Listen waits up to 20 seconds for messages from a queue, given by name or URL, and adds them to the
// facts as notices. The URL is only a parameter: the request goes to the SDK's own endpoint.
func (c *Cloud) Listen(ctx context.Context, queue string) error {
	url, messages, err := c.receive(ctx, queue)
	if err != nil {
		if ctx.Err() == nil {
			c.update(func() { c.inbox.queue, c.inbox.problem = "", err.Error() })
		}
		return err
	}
	now := c.now()
	c.update(func() {
		c.inbox.queue, c.inbox.url, c.inbox.problem = queue, url, ""
		for _, message := range messages {
			id, receipt := sdk.ToString(message.MessageId), sdk.ToString(message.ReceiptHandle)
			if n := c.inbox.index(id); n >= 0 {
				c.inbox.held[n].receipt = receipt
				continue
			}
			notice := noticeOf(sdk.ToString(message.Body))
			notice.ID, notice.ReceivedAt = id, now
			c.inbox.held = append(c.inbox.held, heldNotice{notice, url, receipt})
		}
	})
	return nil
}

func (c *Cloud) receive(ctx context.Context, queue string) (url string, _ []sqstypes.Message, _ error) {
	url, err := c.queueURL(ctx, queue)
	if err != nil {
		return "", nil, err
	}
	out, err := c.clients.SQS.ReceiveMessage(ctx, &sqs.ReceiveMessageInput{
		QueueUrl: &url, MaxNumberOfMessages: maxMessagesPerPoll, WaitTimeSeconds: pollSeconds, VisibilityTimeout: hiddenSeconds,
	})
	if err != nil {
		return "", nil, explain("sqs:ReceiveMessage", err)
	}
	return url, out.Messages, nil
}

func (c *Cloud) queueURL(ctx context.Context, queue string) (string, error) {
	if strings.Contains(queue, "://") {
		return queue, nil
	}
	c.mu.Lock()
	known, url := c.inbox.queue, c.inbox.url
	c.mu.Unlock()
	if known == queue {
		return url, nil
	}
	out, err := c.clients.SQS.GetQueueUrl(ctx, &sqs.GetQueueUrlInput{QueueName: &queue})
	if err != nil {
		return "", explain("sqs:GetQueueUrl", err)
	}
	return sdk.ToString(out.QueueUrl), nil
}

func (c *Cloud) acknowledge(ctx context.Context, o op.Acknowledge) error {
	var held heldNotice
	c.mu.Lock()
	n := c.inbox.index(o.Notice)
	if n >= 0 {
		held = c.inbox.held[n]
	}
	c.mu.Unlock()
	if n < 0 {
		return nil
	}
	// With a receipt that has run out, the message comes again and is acknowledged then.
	_, err := c.clients.SQS.DeleteMessage(ctx, &sqs.DeleteMessageInput{QueueUrl: &held.url, ReceiptHandle: &held.receipt}, onceInSQS)
	if err := afterDeletion("sqs:DeleteMessage", err); err != nil {
		return err
	}
	c.update(func() {
		c.inbox.held = slices.DeleteFunc(c.inbox.held, func(h heldNotice) bool { return h.ID == o.Notice })
	})
	return nil
}
