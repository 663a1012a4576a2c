// Package bedrock lets the client's Prepare and Append write the AWS SDK's Converse types, whose blocks are
// interfaces that reflection cannot fill. Import it for that effect alone:
//
//	import _ "github.com/kernelframe/kernelframe/client/providers/bedrock"
package bedrock

import (
	"github.com/aws/aws-sdk-go-v2/service/bedrockruntime/types"

	"github.com/kernelframe/kernelframe/client/internal/wire"
)

func init() {
	wire.RegisterMembers(
		&types.ContentBlockMemberText{}, &types.ContentBlockMemberCachePoint{},
		&types.SystemContentBlockMemberText{}, &types.SystemContentBlockMemberCachePoint{},
	)
}
