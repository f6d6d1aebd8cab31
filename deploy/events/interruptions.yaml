# A CloudFormation template of the queue that Cluster.spec.aws.interruptionQueue names, and of the rules that fill it.
AWSTemplateFormatVersion: "2010-09-09"
Description: The interruption queue of one nodetide cluster.
Parameters:
  QueueName:
    Type: String
  GroupPrefix:
    Type: String
    Description: What the names of the cluster's Auto Scaling groups begin with, such as "prod-".
  HookPrefix:
    Type: String
    Default: nodetide
    Description: What the names of the termination hooks that wait for a drain begin with.
Resources:
  Queue:
    Type: AWS::SQS::Queue
    Properties:
      QueueName: {Ref: QueueName}
      SqsManagedSseEnabled: true
  QueuePolicy:
    Type: AWS::SQS::QueuePolicy
    Properties:
      Queues: [{Ref: Queue}]
      PolicyDocument:
        Version: "2012-10-17"
        Statement:
          - Effect: Allow
            Principal: {Service: events.amazonaws.com}
            Action: sqs:SendMessage
            Resource: {"Fn::GetAtt": [Queue, Arn]}
            Condition:
              ArnEquals:
                aws:SourceArn:
                  - {"Fn::GetAtt": [Spot, Arn]}
                  - {"Fn::GetAtt": [Maintenance, Arn]}
                  - {"Fn::GetAtt": [Hooks, Arn]}
  Spot:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.ec2]
        detail-type: [EC2 Spot Instance Interruption Warning, EC2 Instance Rebalance Recommendation]
      Targets: [{Id: queue, Arn: {"Fn::GetAtt": [Queue, Arn]}}]
  Maintenance:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.health]
        detail-type: [AWS Health Event]
        detail:
          service: [EC2]
          eventTypeCategory: [scheduledChange]
      Targets: [{Id: queue, Arn: {"Fn::GetAtt": [Queue, Arn]}}]
  Hooks:
    Type: AWS::Events::Rule
    Properties:
      EventPattern:
        source: [aws.autoscaling]
        detail-type: [EC2 Instance-terminate Lifecycle Action]
        detail:
          AutoScalingGroupName: [{prefix: {Ref: GroupPrefix}}]
          LifecycleHookName: [{prefix: {Ref: HookPrefix}}]
      Targets: [{Id: queue, Arn: {"Fn::GetAtt": [Queue, Arn]}}]
