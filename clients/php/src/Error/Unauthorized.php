<?php

declare(strict_types=1);

namespace Steelyard\Error;

/** 401: the key is missing, wrong or revoked. */
final class Unauthorized extends Problem
{
}
